/* Replacing parts of a text, and the way back to offsets in the original. */
#ifndef PM_TEXT_STEPS_EDITOR_H
#define PM_TEXT_STEPS_EDITOR_H

#include "base/array.h"
#include "base/bytes.h"

#include <philomark/text.h>

typedef struct pm_edit {
    pm_byte_range before, after;
} pm_edit;

/* Working memory for one thread. It starts zeroed. A text that gets no edit is never copied. */
typedef struct pm_editor {
    bool keeps_edits;
    PM_ARRAY(pm_edit) edits;
    pm_slice input;
    size_t consumed;
    pm_buffer output;
} pm_editor;

static inline void pm_editor_start(pm_editor *editor, pm_slice text)
{
    editor->input = text;
    editor->consumed = editor->output.size = editor->edits.count = 0;
    editor->output.failed = false;
}

/* Puts `content` in place of a part of the input. Parts come in order, and not both are empty. */
static inline void pm_editor_replace(pm_editor *editor, pm_slice part, pm_slice content)
{
    pm_buffer *output = &editor->output;
    const size_t start = (size_t)(part.data - editor->input.data);
    pm_buffer_put(output, pm_slice_part(editor->input, editor->consumed, start));
    const pm_edit edit = {{start, start + part.size}, {output->size, output->size + content.size}};
    pm_buffer_put(output, content);
    editor->consumed = edit.before.end;
    if (editor->keeps_edits && !PM_PUSH(editor->edits, edit))
        output->failed = true;
}

/* Gives the input, or bytes that the editor owns until its next start. False if memory ran out. */
static inline bool pm_editor_finish(pm_editor *editor, pm_slice *text)
{
    const bool is_edited = editor->consumed > 0 || editor->output.size > 0;
    if (is_edited)
        pm_buffer_put(&editor->output, pm_slice_after(editor->input, editor->consumed));
    *text = is_edited ? pm_buffer_slice(&editor->output) : editor->input;
    return !editor->output.failed;
}

/* Where bytes of the latest output came from. This needs `keeps_edits`. */
pm_byte_range pm_editor_trace(const pm_editor *editor, pm_byte_range bytes);

void pm_editor_release(pm_editor *editor);

#endif
