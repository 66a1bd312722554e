/* Two spaces between words. Indents, Markdown's line breaks and what is lined up all stay. */
#include "text/repair/search.h"
#include "text/repair/steps.h"

/* A comment, the edge of a table's cell and an operator are set off on purpose. */
static bool may_start_word(uint32_t code)
{
    return code > ' ' && code != '#' && code != '/' && code != '|' && code != '=';
}

void pm_repair_doubled_spaces(pm_editor *editor)
{
    for (pm_slice rest = editor->input, prose; pm_take_prose(&rest, &prose);)
        for (const char *at = prose.data; (at = pm_search_text(prose, at, pm_precedes_two_spaces));
             at += 3)
            if (*at != '|' && may_start_word(pm_code_after(prose, at + 3)))
                pm_editor_replace(editor, (pm_slice){at + 2, 1}, pm_slice_of(""));
}
