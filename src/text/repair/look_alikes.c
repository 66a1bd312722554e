/*
 * Letters of one script that stand for those of another. Only a line in which some word mixes
 * scripts is touched, and its words are spelled only in that line's own script.
 */
#include "text/repair/script.h"
#include "text/repair/search.h"
#include "text/repair/steps.h"

static pm_lanes is_ascii_letter(pm_lanes bytes)
{
    return (pm_lanes)((bytes | 0x20) - 'a' <= 'z' - 'a');
}

/* The first bytes of the letters that have Latin twins. */
static pm_lanes starts_twin(pm_lanes bytes)
{
    return (pm_lanes)(bytes - 0xCE <= 0xD6 - 0xCE);
}

static pm_lanes mixes_scripts(pm_lanes first, pm_lanes second, pm_lanes third)
{
    return (is_ascii_letter(first) & starts_twin(second)) |
           (starts_twin(first) & is_ascii_letter(third));
}

/* How `script` writes a letter that looks like this one, or 0 if it has none. */
static uint32_t letter_in(pm_script script, uint32_t code)
{
    if (pm_script_of(code) == script)
        return code;
    const uint32_t latin = code < 0x80 ? code : pm_latin_twin(code);
    return script == PM_LATIN || !latin ? latin : pm_twin_in(script, latin);
}

typedef struct word {
    pm_slice bytes;
    bool has_own, has_foreign; /* Letters of the line's script, and others. */
    bool can_be_spelled;       /* Each of the others has a twin. */
} word;

/* The letters from `start` on, of which there may be none. */
static word read_word(pm_slice line, const char *start, pm_script script)
{
    word found = {.can_be_spelled = true};
    const char *at = start;
    for (pm_char c; at < pm_slice_end(line) && pm_script_of((c = pm_char_at(at)).code);
         at += c.size) {
        const bool is_own = pm_script_of(c.code) == script;
        found.has_own |= is_own;
        found.has_foreign |= !is_own;
        found.can_be_spelled &= is_own || letter_in(script, c.code);
    }
    found.bytes = pm_slice_between(start, at);
    return found;
}

static void respell(pm_editor *editor, pm_slice letters, pm_script script)
{
    for (const char *at = letters.data; at < pm_slice_end(letters);) {
        const pm_char c = pm_char_at(at);
        const uint32_t twin = letter_in(script, c.code);
        char bytes[4];
        if (twin != c.code)
            pm_editor_replace(editor, (pm_slice){at, c.size},
                              (pm_slice){bytes, pm_utf8_write(bytes, twin)});
        at += c.size;
    }
}

/* Whether each letter is Latin or looks it. Most damaged lines are, which is quicker. */
static bool looks_latin(pm_slice line)
{
    for (size_t at = 0; (at = pm_skip_ascii(line, at)) < line.size;) {
        const pm_char c = pm_char_at(line.data + at);
        if (!pm_latin_twin(c.code) && pm_script_of(c.code) > PM_LATIN)
            return false;
        at += c.size;
    }
    return true;
}

static void respell_in_latin(pm_editor *editor, pm_slice line)
{
    for (size_t at = 0; (at = pm_skip_ascii(line, at)) < line.size;) {
        const pm_char c = pm_char_at(line.data + at);
        const char twin = (char)pm_latin_twin(c.code);
        if (twin)
            pm_editor_replace(editor, (pm_slice){line.data + at, c.size}, (pm_slice){&twin, 1});
        at += c.size;
    }
}

/* A word such as "HTTP" is at home in Russian, while one of look-alikes alone is not in English. */
static void respell_by_words(pm_editor *editor, pm_slice line)
{
    const pm_script script = pm_script_of_line(line);
    for (const char *at = line.data; pm_is_alphabet(script) && at < pm_slice_end(line);) {
        const word next = read_word(line, at, script);
        if (next.has_foreign && next.can_be_spelled && (next.has_own || script == PM_LATIN))
            respell(editor, next.bytes, script);
        at += next.bytes.size ? next.bytes.size : pm_char_at(at).size;
    }
}

void pm_repair_look_alikes(pm_editor *editor)
{
    const pm_slice text = editor->input;
    for (const char *at = text.data; (at = pm_search_text(text, at, mixes_scripts));) {
        const pm_slice line = pm_line_around(text, at);
        if (looks_latin(line))
            respell_in_latin(editor, line);
        else
            respell_by_words(editor, line);
        at = pm_slice_end(line);
    }
}
