#include "text/steps/rewrite.h"

/* The size of the characters that start both, leaving at least one of each. */
static size_t shared_start(pm_slice a, pm_slice b)
{
    size_t at = 0;
    while (at + 1 < PM_MIN(a.size, b.size) && a.data[at] == b.data[at])
        at++;
    return pm_utf8_start(a, at);
}

/* False if memory ran out. */
static bool compose(pm_rewriter *rewriter, const pm_unicode *unicode)
{
    const pm_slice text = rewriter->editor.input;
    for (pm_byte_range run = pm_nfc_next_run(unicode, text, 0); run.start < text.size;
         run = pm_nfc_next_run(unicode, text, run.end)) {
        const pm_slice original = pm_slice_part(text, run.start, run.end);
        pm_slice composed;
        if (!pm_nfc_compose(&rewriter->nfc, original, &composed))
            return false;
        if (pm_slice_equal(composed, original))
            continue;
        const size_t kept = shared_start(original, composed);
        pm_editor_replace(&rewriter->editor, pm_slice_after(original, kept),
                          pm_slice_after(composed, kept));
    }
    return true;
}

static void replace(pm_editor *editor, pm_slice target, pm_slice content)
{
    const char *end = pm_slice_end(editor->input);
    for (const char *at = editor->input.data;
         (at = memchr(at, target.data[0], (size_t)(end - at)));) {
        const bool matches =
            target.size == 1 || pm_slice_has_prefix(pm_slice_between(at, end), target);
        if (matches)
            pm_editor_replace(editor, (pm_slice){at, target.size}, content);
        at += matches ? target.size : 1;
    }
}

static bool needs_prefix(const pm_rewrite *rewrite, bool starts_input, pm_slice text)
{
    if (rewrite->kind == PM_REWRITE_PREFIX_FIRST && !starts_input)
        return false;
    return rewrite->kind == PM_REWRITE_PREPEND ||
           !pm_slice_has_prefix(text, pm_buffer_slice(&rewrite->content));
}

pm_status pm_rewriter_apply(pm_rewriter *rewriter, const pm_rewrite *rewrite,
                            const pm_unicode *unicode, pm_piece *piece, pm_error *error)
{
    pm_editor *editor = &rewriter->editor;
    const pm_slice content = pm_buffer_slice(&rewrite->content);
    pm_slice *text = &piece->text;
    pm_editor_start(editor, *text);
    if (rewrite->kind == PM_REWRITE_NFC)
        return pm_allocated(compose(rewriter, unicode) && pm_editor_finish(editor, text), error);
    if (rewrite->kind == PM_REWRITE_REPLACE)
        replace(editor, pm_buffer_slice(&rewrite->target), content);
    else if (needs_prefix(rewrite, piece->head > 0, *text))
        pm_editor_replace(editor, (pm_slice){text->data, 0}, content);
    return pm_allocated(pm_editor_finish(editor, text), error);
}

void pm_rewriter_release(pm_rewriter *rewriter)
{
    pm_editor_release(&rewriter->editor);
    pm_nfc_release(&rewriter->nfc);
}
