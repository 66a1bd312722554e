#define _GNU_SOURCE /* For memmem. */

#include "text/steps/rewrite.h"

#include "text/steps/delimiters.h"
#include "text/unicode/byte_level.h"

static void lower_case(pm_revision *revision, const pm_unicode *unicode)
{
    enum { I_WITH_DOT = 0x130, DOT_ABOVE = 0x307 };
    const pm_slice text = revision->input.text;
    for (size_t at = 0; at < text.size;) {
        const pm_char c = pm_char_at(text.data + at);
        if (pm_properties(unicode, c.code) & PM_IS_CAPITAL) {
            char small[8];
            size_t size = pm_utf8_write(small, pm_lower_case(c.code));
            if (c.code == I_WITH_DOT)
                size += pm_utf8_write(small + size, DOT_ABOVE);
            pm_revise(revision, (pm_slice){text.data + at, c.size}, (pm_slice){small, size}, 0);
        }
        at += c.size;
    }
}

static void spell_bytes(pm_revision *revision)
{
    const pm_slice text = revision->input.text;
    for (size_t at = 0; at < text.size; at++) {
        char spelled[2];
        const size_t size = pm_byte_level_spell(pm_bytes(text)[at], spelled);
        if (size > 1)
            pm_revise(revision, (pm_slice){text.data + at, 1}, (pm_slice){spelled, size}, 0);
    }
}

static void drop(pm_revision *revision, size_t start, size_t end)
{
    if (start < end)
        pm_revise(revision, pm_slice_part(revision->input.text, start, end), pm_slice_of(""), 0);
}

static void strip(pm_revision *revision, const pm_rewrite *rewrite, const pm_unicode *unicode)
{
    const pm_slice text = revision->input.text;
    const size_t start = rewrite->strips_start ? pm_skip_white_space(unicode, text, 0) : 0;
    size_t end = text.size;
    while (rewrite->strips_end && end > start) {
        const size_t last = pm_utf8_start(text, end - 1);
        if (!pm_is_in(unicode, pm_char_at(text.data + last).code, PM_SPACES))
            break;
        end = last;
    }
    drop(revision, 0, start);
    drop(revision, end, text.size);
}

static void replace(pm_revision *revision, pm_slice target, pm_slice content, bool takes_runs)
{
    const char *end = pm_slice_end(revision->input.text);
    for (const char *at = revision->input.text.data;;) {
        const size_t left = (size_t)(end - at);
        const char *found = target.size == 1 ? memchr(at, target.data[0], left)
                                             : memmem(at, left, target.data, target.size);
        if (!found)
            return;
        at = found + target.size;
        while (takes_runs && at < end && at[0] == at[-1])
            at++;
        pm_revise(revision, pm_slice_between(found, at), content, 0);
    }
}

static pm_status replace_matches(pm_revision *revision, pm_matcher *matcher,
                                 const pm_rewrite *rewrite, const pm_unicode *unicode,
                                 pm_error *error)
{
    const pm_slice text = revision->input.text, content = pm_buffer_slice(&rewrite->content);
    PM_TRY(pm_matcher_find(matcher, rewrite->pattern, unicode, text, error));
    for (size_t i = 0; i < matcher->matches.count; i++) {
        const pm_byte_range match = matcher->matches.items[i];
        if (match.start < match.end || content.size > 0)
            pm_revise(revision, pm_slice_part(text, match.start, match.end), content, 0);
    }
    return PM_OK;
}

static void join_words(pm_revision *revision, pm_slice mark, const pm_unicode *unicode)
{
    const pm_slice text = revision->input.text;
    for (size_t gap = 0; gap < text.size;) {
        const size_t word = pm_skip_white_space(unicode, text, gap);
        if (gap == 0 || word == text.size || pm_slice_has_prefix(pm_slice_after(text, word), mark))
            drop(revision, gap, word);
        else
            pm_revise(revision, pm_slice_part(text, gap, word), mark, 0);
        gap = pm_find_white_space(unicode, text, word);
    }
}

static bool has_prefix(const pm_rewrite *rewrite, pm_slice text)
{
    return pm_slice_has_prefix(text, pm_buffer_slice(&rewrite->content)) ||
           (rewrite->target.size > 0 &&
            pm_slice_has_prefix(text, pm_buffer_slice(&rewrite->target)));
}

static bool needs_prefix(const pm_rewrite *rewrite, pm_piece piece)
{
    if (rewrite->kind == PM_REWRITE_PREFIX_FIRST && piece.head == 0)
        return false;
    return rewrite->kind == PM_REWRITE_PREPEND || !has_prefix(rewrite, piece.text);
}

static pm_status revise(pm_revision *revision, pm_rewriter *rewriter, const pm_rewrite *rewrite,
                        const pm_unicode *unicode, pm_error *error)
{
    const pm_slice target = pm_buffer_slice(&rewrite->target);
    const pm_slice content = pm_buffer_slice(&rewrite->content);
    switch (rewrite->kind) {
    case PM_REWRITE_NORMAL_FORM:
        return pm_allocated(pm_normalize(&rewriter->normalizer, rewrite->form, unicode, revision),
                            error);
    case PM_REWRITE_REPLACE_MATCHES:
        return replace_matches(revision, &rewriter->matcher, rewrite, unicode, error);
    case PM_REWRITE_CHARSMAP: pm_charsmap_apply(rewrite->charsmap, revision); break;
    case PM_REWRITE_LOWER_CASE: lower_case(revision, unicode); break;
    case PM_REWRITE_BYTE_LEVEL: spell_bytes(revision); break;
    case PM_REWRITE_STRIP: strip(revision, rewrite, unicode); break;
    case PM_REWRITE_REPLACE: replace(revision, target, content, false); break;
    case PM_REWRITE_REPLACE_RUNS: replace(revision, target, content, true); break;
    case PM_REWRITE_LEFT_TO_MODEL: break;
    case PM_REWRITE_JOIN_WORDS: join_words(revision, content, unicode); break;
    case PM_REWRITE_PREPEND:
    case PM_REWRITE_PREFIX:
    case PM_REWRITE_PREFIX_FIRST:
        if (needs_prefix(rewrite, revision->input))
            pm_revise(revision, (pm_slice){revision->input.text.data, 0}, content, 0);
        break;
    }
    return PM_OK;
}

pm_status pm_rewriter_apply(pm_rewriter *rewriter, const pm_rewrite *rewrite,
                            const pm_unicode *unicode, pm_piece *piece, pm_error *error)
{
    pm_revision revision = {&rewriter->editor, *piece, piece->head};
    pm_editor_start(revision.editor, piece->text);
    PM_TRY(revise(&revision, rewriter, rewrite, unicode, error));
    PM_TRY(pm_allocated(pm_editor_finish(revision.editor, &piece->text), error));
    if (piece->text.size > piece->max_size)
        return PM_FAIL(error, PM_ERR_LIMIT,
                       "the tokenizer enlarges this text past the limit of %d times",
                       PM_MAX_GROWTH);
    piece->head =
        rewrite->keeps_first && piece->head > 0 ? pm_piece_of(piece->text).head : revision.head;
    return PM_OK;
}

void pm_rewriter_release(pm_rewriter *rewriter)
{
    pm_editor_release(&rewriter->editor);
    pm_normalizer_release(&rewriter->normalizer);
    pm_matcher_release(&rewriter->matcher);
}

void pm_rewrite_release(pm_rewrite *rewrite)
{
    pm_buffer_free(&rewrite->target);
    pm_buffer_free(&rewrite->content);
    pm_pattern_destroy(rewrite->pattern);
    pm_charsmap_destroy(rewrite->charsmap);
}
