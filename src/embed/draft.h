/* The parts of drafting that the stateless call and the CPU sampler share. */
#ifndef PM_EMBED_DRAFT_H
#define PM_EMBED_DRAFT_H

#include "embed/ngram.h"

#define PM_NO_MATCH (-1)

/* Checks the members that both kinds of call read. */
pm_status pm_check_draft(const pm_draft_args *args, pm_error *error);

/* The index after the longest, then leftmost, match from `first` on; or PM_NO_MATCH. */
int32_t pm_search_for_match(const pm_transcript *transcript, int32_t first, int32_t max_ngram);

/*
 * Each row gets one of the first two calls, in any order and on any thread. pm_draft_finish then
 * applies the budget and leaves the counts and the drafts as the caller expects them.
 */
void pm_draft_write(const pm_draft_args *args, int32_t row, const pm_transcript *transcript,
                    int32_t match, int32_t cap);
void pm_draft_write_inactive(const pm_draft_args *args, int32_t row);
void pm_draft_finish(const pm_draft_args *args);

#endif
