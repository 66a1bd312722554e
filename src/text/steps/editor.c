#include "text/steps/editor.h"

/* The input that one byte of the output came from. */
static pm_byte_range trace_byte(const pm_editor *editor, size_t at)
{
    const pm_edit *last = editor->edits.items;
    if (editor->edits.count > 0 && last->after.start <= at) {
        for (size_t count = editor->edits.count; count > 1; count -= count / 2)
            last += last[count / 2].after.start <= at ? count / 2 : 0;
        if (at < last->after.end)
            return last->before;
        at = last->before.end + (at - last->after.end);
    }
    return (pm_byte_range){at, at + 1};
}

pm_byte_range pm_editor_trace(const pm_editor *editor, pm_byte_range bytes)
{
    const size_t start = trace_byte(editor, bytes.start).start;
    return (pm_byte_range){start,
                           bytes.end > bytes.start ? trace_byte(editor, bytes.end - 1).end : start};
}

void pm_editor_release(pm_editor *editor)
{
    free(editor->edits.items);
    pm_buffer_free(&editor->output);
}
