#include "text/steps/rewrite.h"

static bool copy_up_to(pm_rewriter *rewriter, size_t end)
{
    return pm_buffer_put(&rewriter->output,
                         pm_slice_part(rewriter->input, rewriter->consumed, end));
}

/* Edits come in order, and each writes something. */
static bool edit(pm_rewriter *rewriter, pm_byte_range before, pm_slice content)
{
    if (!copy_up_to(rewriter, before.start))
        return false;
    rewriter->consumed = before.end;
    const pm_byte_range after = {rewriter->output.size, rewriter->output.size + content.size};
    return pm_buffer_put(&rewriter->output, content) &&
           (!rewriter->keeps_edits || PM_PUSH(rewriter->edits, (pm_edit){before, after}));
}

/* The size of the characters that start both, leaving at least one of each. */
static size_t shared_start(pm_slice a, pm_slice b)
{
    size_t at = 0;
    while (at + 1 < PM_MIN(a.size, b.size) && a.data[at] == b.data[at])
        at++;
    return pm_utf8_start(a, at);
}

static bool compose(pm_rewriter *rewriter, const pm_unicode *unicode)
{
    const pm_slice text = rewriter->input;
    for (pm_byte_range run = pm_nfc_next_run(unicode, text, 0); run.start < text.size;
         run = pm_nfc_next_run(unicode, text, run.end)) {
        const pm_slice original = pm_slice_part(text, run.start, run.end);
        pm_slice composed;
        if (!pm_nfc_compose(&rewriter->nfc, original, &composed))
            return false;
        if (pm_slice_equal(composed, original))
            continue;
        const size_t kept = shared_start(original, composed);
        if (!edit(rewriter, (pm_byte_range){run.start + kept, run.end},
                  pm_slice_part(composed, kept, composed.size)))
            return false;
    }
    return true;
}

static bool replace(pm_rewriter *rewriter, pm_slice target, pm_slice content)
{
    const pm_slice text = rewriter->input;
    for (size_t at = 0; at < text.size;) {
        const char *found = memchr(text.data + at, target.data[0], text.size - at);
        if (!found)
            break;
        at = (size_t)(found - text.data);
        const bool matches =
            target.size == 1 || pm_slice_has_prefix(pm_slice_part(text, at, text.size), target);
        if (matches && !edit(rewriter, (pm_byte_range){at, at + target.size}, content))
            return false;
        at += matches ? target.size : 1;
    }
    return true;
}

static bool make_edits(pm_rewriter *rewriter, const pm_rewrite *rewrite, const pm_unicode *unicode,
                       bool starts_input)
{
    const pm_slice content = pm_buffer_slice(&rewrite->content);
    if (rewrite->kind == PM_REWRITE_NFC)
        return compose(rewriter, unicode);
    if (rewrite->kind == PM_REWRITE_REPLACE)
        return replace(rewriter, pm_buffer_slice(&rewrite->target), content);
    if (rewrite->kind == PM_REWRITE_PREFIX_FIRST && !starts_input)
        return true;
    if (rewrite->kind != PM_REWRITE_PREPEND && pm_slice_has_prefix(rewriter->input, content))
        return true;
    return edit(rewriter, (pm_byte_range){0, 0}, content);
}

bool pm_rewriter_apply(pm_rewriter *rewriter, const pm_rewrite *rewrite, const pm_unicode *unicode,
                       bool starts_input, pm_slice *text)
{
    rewriter->input = *text;
    rewriter->consumed = rewriter->output.size = rewriter->edits.count = 0;
    if (!make_edits(rewriter, rewrite, unicode, starts_input))
        return false;
    if (rewriter->output.size == 0)
        return true;
    if (!copy_up_to(rewriter, text->size))
        return false;
    *text = pm_buffer_slice(&rewriter->output);
    return true;
}

/* The input that one byte of the output came from. */
static pm_byte_range trace_byte(const pm_rewriter *rewriter, size_t at)
{
    const pm_edit *last = rewriter->edits.items;
    if (rewriter->edits.count > 0 && last->after.start <= at) {
        for (size_t count = rewriter->edits.count; count > 1; count -= count / 2)
            last += last[count / 2].after.start <= at ? count / 2 : 0;
        if (at < last->after.end)
            return last->before;
        at = last->before.end + (at - last->after.end);
    }
    return (pm_byte_range){at, at + 1};
}

pm_byte_range pm_rewriter_trace(const pm_rewriter *rewriter, pm_byte_range bytes)
{
    const size_t start = trace_byte(rewriter, bytes.start).start;
    return (pm_byte_range){start, bytes.end > bytes.start ? trace_byte(rewriter, bytes.end - 1).end
                                                          : start};
}

void pm_rewriter_release(pm_rewriter *rewriter)
{
    free(rewriter->edits.items);
    pm_buffer_free(&rewriter->output);
    pm_nfc_release(&rewriter->nfc);
}
