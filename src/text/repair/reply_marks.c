/* The "> " that a reply puts before each line that it quotes. */
#include "text/repair/search.h"
#include "text/repair/steps.h"

enum { SHORTEST_QUOTED_LINE = 24 };

/* The marks of the next line that has any, each with one space after it. Empty if none has. */
static pm_slice take_marks(pm_slice *rest, bool starts_line)
{
    const char *end = pm_slice_end(*rest), *start = rest->data;
    if (!starts_line || !pm_starts_with_reply_mark(*rest)) {
        start = pm_search_text(*rest, start, pm_precedes_reply_mark);
        start = start ? start + 1 : end;
    }
    const char *at = start + (start < end && *start == ' ');
    while (at < end && *at == '>')
        at += at + 1 < end && at[1] == ' ' ? 2 : 1;
    *rest = pm_slice_between(at, end);
    return pm_slice_between(start, at);
}

/* Python's prompt looks like the marks of a third reply, so the rest of the line decides. */
static bool is_prompt(pm_slice text, pm_slice marks)
{
    if (!pm_slice_starts(pm_slice_trim_start(marks), ">>>"))
        return false;
    const pm_slice line = pm_line_around(text, marks.data);
    return line.size < marks.size + SHORTEST_QUOTED_LINE || pm_has_formula(line);
}

/* One marked line inside a text is more likely Markdown's quotation. */
static bool is_reply(pm_slice text)
{
    size_t n_lines = 0;
    for (pm_slice rest = text, prose; pm_take_prose(&rest, &prose);)
        for (pm_slice marks = take_marks(&prose, true); marks.size;
             marks = take_marks(&prose, false))
            if (!is_prompt(text, marks) && (marks.data == text.data || ++n_lines > 1))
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
