/* The pieces that a tokenizer's steps pass on, and the editing of one. */
#ifndef PM_TEXT_STEPS_PIECE_H
#define PM_TEXT_STEPS_PIECE_H

#include "base/utf8.h"
#include "text/steps/editor.h"

/*
 * Metaspace may put its prefix before the first piece only. For `tokenizers`, that is any piece
 * whose offsets start at 0, which rewriting can make true of none or of several. `head` tracks it.
 */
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

/* One step's edits to one piece. */
typedef struct pm_revision {
    pm_editor *editor;
    pm_piece input;
    size_t head; /* Of the output. */
} pm_revision;

/*
 * As pm_editor_replace. The first `n_leading` bytes of `content` stem from the first character of
 * `part`, and the rest from the one that ends where `part` does. Once the output is too large, this
 * does nothing.
 */
static inline void pm_revise(pm_revision *revision, pm_slice part, pm_slice content,
                             size_t n_leading)
{
    const size_t start = (size_t)(part.data - revision->input.text.data);
    const size_t head = revision->input.head;
    if (head > 0 && start + part.size <= head)
        revision->head = revision->head + content.size - part.size;
    else if (start < head)
        revision->head = revision->head + n_leading - (head - start);
    if (revision->editor->output.size <= revision->input.max_size)
        pm_editor_replace(revision->editor, part, content);
}

#endif
