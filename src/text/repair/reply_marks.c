/* The "> " that a reply puts before each line that it quotes. */
#include "text/repair/search.h"
#include "text/repair/steps.h"

static pm_lanes precedes_mark(pm_lanes first, pm_lanes second, pm_lanes third)
{
    (void)third;
    return (pm_lanes)((first == '\n') & (second == '>'));
}

/* The marks of the next line that has any, each with one space after it. Empty if none has. */
static pm_slice take_marks(pm_slice *rest, bool starts_line)
{
    const char *end = pm_slice_end(*rest), *start = rest->data;
    if (!starts_line || !pm_slice_starts(*rest, ">")) {
        start = pm_search_text(*rest, start, precedes_mark);
        start = start ? start + 1 : end;
    }
    const char *at = start;
    while (at < end && *at == '>')
        at += at + 1 < end && at[1] == ' ' ? 2 : 1;
    *rest = pm_slice_between(at, end);
    return pm_slice_between(start, at);
}

/* One marked line inside a text is more likely Markdown's quotation, and ">>> " Python's prompt. */
static bool is_reply(pm_slice text)
{
    size_t n_lines = 0;
    for (pm_slice rest = text, prose; pm_take_prose(&rest, &prose);)
        for (pm_slice marks = take_marks(&prose, true); marks.size;
             marks = take_marks(&prose, false))
            if (!pm_slice_starts(marks, ">>>") && (marks.data == text.data || ++n_lines > 1))
                return true;
    return false;
}

void pm_repair_reply_marks(pm_editor *editor)
{
    if (!is_reply(editor->input))
        return;
    for (pm_slice rest = editor->input, prose; pm_take_prose(&rest, &prose);)
        for (pm_slice marks = take_marks(&prose, true); marks.size;
             marks = take_marks(&prose, false))
            pm_editor_replace(editor, marks, pm_slice_of(""));
}
