/* Two spaces between words. Indents, Markdown's line breaks and what is lined up all stay. */
#include "text/repair/script.h"
#include "text/repair/search.h"
#include "text/repair/steps.h"

/* A comment, the edge of a table's cell and an operator are set off on purpose. */
static bool may_start_word(uint32_t code)
{
    return code > ' ' && code != '#' && code != '/' && code != '|' && code != '=';
}

static pm_lanes starts_sentence(pm_lanes first, pm_lanes second, pm_lanes third)
{
    return (pm_lanes)((first == '.') & (second == ' ') & (third >= 'A') & (third <= 'Z'));
}

/* A blank line, or two spaces in mid-sentence. */
static pm_lanes belies_flattening(pm_lanes first, pm_lanes second, pm_lanes third)
{
    return (pm_lanes)(((first == '\n') & (second == '\n')) |
                      ((first == ' ') & (second == ' ') & (third >= 'a') & (third <= 'z')));
}

static inline size_t count_places(pm_slice text, pm_sieve *sieve)
{
    size_t count = 0;
    for (const char *at = text.data; (at = pm_search_text(text, at, sieve)); at++)
        count++;
    return count;
}

/*
 * A text whose line ends were made spaces has two for each blank line. Unlike a typist's, they
 * follow only some of its stops.
 */
static bool was_flattened(pm_slice text)
{
    return !pm_search_text(text, text.data, belies_flattening) &&
           2 * count_places(text, starts_sentence) > count_places(text, pm_precedes_two_spaces);
}

static void repair_gap(pm_editor *editor, const char *gap, bool is_blank_line)
{
    if (is_blank_line)
        pm_editor_replace(editor, (pm_slice){gap, 1}, pm_slice_of("\n"));
    pm_editor_replace(editor, (pm_slice){gap + 1, 1}, pm_slice_of(is_blank_line ? "\n" : ""));
}

void pm_repair_doubled_spaces(pm_editor *editor)
{
    const pm_slice text = editor->input;
    if (!pm_search_text(text, text.data, pm_precedes_two_spaces))
        return;
    const bool is_flat = was_flattened(text);
    for (pm_slice rest = text, prose; pm_take_prose(&rest, &prose);)
        for (const char *at = prose.data; (at = pm_search_text(prose, at, pm_precedes_two_spaces));
             at += 3)
            if (*at != '|' && may_start_word(pm_code_after(prose, at + 3)))
                repair_gap(editor, at + 1, is_flat && !pm_is_ascii_letter((uint8_t)*at));
}
