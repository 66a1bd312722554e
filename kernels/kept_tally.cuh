/*
 * Keeping a slot's tally from step to step. It covers a prefix of the slot's tokens, and a step
 * that has penalties brings it up to date. So what only adds tokens need not know of it.
 * A sampler has checked that every id is in the vocabulary.
 */
#ifndef PM_KERNELS_KEPT_TALLY_CUH
#define PM_KERNELS_KEPT_TALLY_CUH

#include "kernels/tally.cuh"

/* A new id moves its word's entries to the end. Once they reach it, a rebuild closes the gaps. */
constexpr uint32_t SPARE_ENTRIES = 1024;

/* Tokens are added or taken back one by one. Past what a verification can add, it is rebuilt. */
constexpr int32_t MOST_CHANGES = PM_MAX_DRAFT + 1;

/* All zero is a tally that must be rebuilt. */
struct TallyState {
    int32_t counted; /* the tokens that it covers */
    uint32_t used;   /* entries, gaps included */
    bool has_blanks; /* or may have */
};

/* Gives `token` an entry, if it has none. Returns false if there is no room for it. */
PM_DEVICE bool block_admit(const Tally &tally, uint32_t room, uint32_t token, uint32_t *used)
{
    static_assert(WORD_IDS <= WARP, "a block has a thread for each of a word's entries");
    TallyWord &word = tally.words[token / WORD_IDS];
    const TallyWord old = word;
    if (has_bit(old, token))
        return true;
    const uint32_t count = __popc(old.seen) + 1, place = place_in(old, token), i = threadIdx.x;
    if (count > room - *used)
        return false;
    if (i < count)
        tally.entries[*used + i] = i == place ? 0 : tally.entries[old.first + i - (i > place)];
    __syncthreads();
    if (i == 0)
        word = {old.seen | 1u << token % WORD_IDS, *used};
    __syncthreads();
    *used += count;
    return true;
}

/*
 * Makes tally `slot` cover `transcript`. The `drafts` tokens that follow it get entries but are not
 * counted, so that one tally serves all of a row's positions. Returns whether it may have blanks.
 */
PM_DEVICE bool block_update_tally(const Tallies &tallies, int32_t slot, TallyState *stored,
                                  const pm_transcript &transcript, int32_t drafts)
{
    const Tally tally = tally_at(tallies, slot);
    const int32_t end = transcript.length + drafts;
    TallyState state = *stored;
    bool extended = state.used > 0 && transcript.length - state.counted <= MOST_CHANGES;
    for (int32_t i = state.counted; extended && i < end; i++)
        extended = block_admit(tally, tallies.room, pm_transcript_at(&transcript, i), &state.used);
    __syncthreads(); /* every thread has read the state, and the words that a rebuild clears */

    if (!extended) {
        block_set_bits(tally, transcript, end, tallies.vocab_size);
        state = {0, block_lay_out_entries(tally, tallies.vocab_size), false};
    }
    count_tokens(tally, transcript, state.counted, tallies.vocab_size);
    state = {transcript.length, state.used, state.has_blanks || drafts > 0};
    if (threadIdx.x == 0)
        *stored = state;
    return state.has_blanks;
}

/* Makes tally `slot` cover no more than the first `length` of `tokens`, the prompt among them. */
PM_DEVICE void cut_tally(const Tallies &tallies, int32_t slot, TallyState *state,
                         const int32_t *tokens, int32_t length)
{
    if (state->counted - length > MOST_CHANGES)
        *state = {};
    while (state->counted > length) {
        *tally_entry(tally_at(tallies, slot), tokens[--state->counted]) -= 1;
        state->has_blanks = true;
    }
}

#endif
