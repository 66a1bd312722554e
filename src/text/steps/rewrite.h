/* A tokenizer's steps that change the text. */
#ifndef PM_TEXT_STEPS_REWRITE_H
#define PM_TEXT_STEPS_REWRITE_H

#include "base/error.h"
#include "text/steps/editor.h"
#include "text/steps/nfc.h"

typedef enum pm_rewrite_kind {
    PM_REWRITE_NFC,
    PM_REWRITE_REPLACE,      /* Every `target` becomes `content`. */
    PM_REWRITE_PREPEND,      /* `content` goes in front, */
    PM_REWRITE_PREFIX,       /* or only if it is not there yet, */
    PM_REWRITE_PREFIX_FIRST, /* and then only for the piece that starts the input. */
} pm_rewrite_kind;

typedef struct pm_rewrite {
    pm_rewrite_kind kind;
    pm_buffer target, content; /* Neither is empty where it is used. */
} pm_rewrite;

/* A stretch of a text, on its way through the steps. */
typedef struct pm_piece {
    pm_slice text;
    size_t head;     /* How many of its first bytes stem from the input's first character. */
    size_t max_size; /* That rewriting may bring it to. */
} pm_piece;

enum { PM_MAX_GROWTH = 256 };

/* A prefix may take more room than a tiny text's own share. */
static inline size_t pm_max_rewritten_size(size_t size)
{
    const size_t room_for_prefixes = 16;
    return (PM_MIN(size, SIZE_MAX / PM_MAX_GROWTH - room_for_prefixes) + room_for_prefixes) *
           PM_MAX_GROWTH;
}

/* A whole input, of valid UTF-8. */
static inline pm_piece pm_piece_of(pm_slice text)
{
    return (pm_piece){text, text.size ? pm_char_at(text.data).size : 0,
                      pm_max_rewritten_size(text.size)};
}

static inline pm_piece pm_piece_part(pm_piece piece, pm_byte_range bytes)
{
    return (pm_piece){pm_slice_part(piece.text, bytes.start, bytes.end),
                      PM_MIN(piece.head, bytes.end) - PM_MIN(piece.head, bytes.start),
                      PM_MIN(piece.max_size, pm_max_rewritten_size(bytes.end - bytes.start))};
}

/* Working memory for one thread. It starts zeroed. */
typedef struct pm_rewriter {
    pm_editor editor;
    pm_nfc nfc;
} pm_rewriter;

/*
 * Rewrites `piece`, which is not empty, to itself or to bytes that the rewriter owns until its next
 * call. Nothing may be left of it.
 */
pm_status pm_rewriter_apply(pm_rewriter *rewriter, const pm_rewrite *rewrite,
                            const pm_unicode *unicode, pm_piece *piece, pm_error *error);

void pm_rewriter_release(pm_rewriter *rewriter);

#endif
