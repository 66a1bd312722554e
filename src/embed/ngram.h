/* The rules of n-gram drafting, on host and device. */
#ifndef PM_EMBED_NGRAM_H
#define PM_EMBED_NGRAM_H

#include "embed/rows.h"

/*
 * A match is named by the index of the token that followed it. It lies wholly in the prompt or
 * wholly in the output, together with that token. This is the longest n-gram that can end there.
 */
PM_INLINE int32_t pm_match_room(const pm_transcript *transcript, int32_t index)
{
    return index < transcript->prompt_length ? index : index - transcript->prompt_length;
}

/* How many of the output's last tokens, up to `max_ngram`, also come just before `index`. */
PM_INLINE int32_t pm_match_length(const pm_transcript *transcript, int32_t index, int32_t max_ngram)
{
    const int32_t most =
        PM_MIN(max_ngram, PM_MIN(pm_next_position(transcript), pm_match_room(transcript, index)));
    int32_t length = 0;
    while (length < most && pm_transcript_at(transcript, index - 1 - length) ==
                                pm_transcript_at(transcript, transcript->length - 1 - length))
        length++;
    return length;
}

/* The draft follows the longest match, and of those the leftmost. It ends with its part. */
PM_INLINE int32_t pm_continuation_length(const pm_transcript *transcript, int32_t index)
{
    return (index < transcript->prompt_length ? transcript->prompt_length : transcript->length) -
           index;
}

/* The tokens that a row reads from its prompt in the next model call, or 0 if it is decoding. */
PM_INLINE int32_t pm_row_prefill(const pm_draft_args *args, int32_t row)
{
    return args->prefill ? PM_MAX(args->prefill[row], 0) : 0;
}

/* The longest draft that a row may have, before the budget. `remaining` may be PM_UNLIMITED. */
PM_INLINE int32_t pm_draft_cap(const pm_draft_args *args, int32_t row, int32_t remaining)
{
    if (args->remaining)
        remaining = PM_MIN(remaining, args->remaining[row]);
    if (remaining < 1 || pm_row_prefill(args, row) > 0)
        return 0;
    const int32_t cap = args->caps ? PM_MIN(args->caps[row], args->max_draft) : args->max_draft;
    return PM_MAX(PM_MIN(cap, remaining - 1), 0);
}

/*
 * The budget. Each active row (one with PM_ROW_OK that is not finished or full) takes one token,
 * or its prefill, and then its draft. Rows are served in order: `earlier` is what the rows before
 * this one take, and `later_rows` counts the active ones after it. Counting the earlier drafts
 * before they were cut gives the same result, since one cut leaves nothing for any later draft.
 */
PM_INLINE int32_t pm_draft_within_budget(int32_t count, int32_t budget, int64_t earlier,
                                         int32_t later_rows)
{
    if (budget == 0)
        return count;
    const int64_t room = budget - earlier - later_rows - 1;
    return (int32_t)PM_MAX(PM_MIN(room, count), 0);
}

#endif
