/*
 * Which tokens a request has seen, and how often, for the penalties: a bit for each id, and an
 * entry for each bit that is set. It is rebuilt for every call, so that forks, rollbacks and new
 * settings have nothing to keep in step.
 */
#ifndef PM_KERNELS_TALLY_CUH
#define PM_KERNELS_TALLY_CUH

#include "kernels/block.cuh"
#include "sampling/transcript.h"

/* An entry counts the token's occurrences in the output, under this flag. */
constexpr uint32_t IN_PROMPT = 0x80000000u;

struct TallyWord {
    uint32_t seen;   /* one bit for each of 32 ids */
    uint32_t before; /* the bits set in earlier words */
};

struct Tally {
    TallyWord *words; /* NULL where no penalty applies */
    uint32_t *entries;
};

PM_INLINE int32_t tally_words(int32_t vocab_size)
{
    return divide_up(vocab_size, 32);
}

/* The entry of a token whose bit is set. */
PM_DEVICE uint32_t *tally_entry(const Tally &tally, uint32_t token)
{
    const TallyWord word = tally.words[token / 32];
    return &tally.entries[word.before + __popc(word.seen & ((1u << token % 32) - 1))];
}

/* Gives each bit that is set an entry of 0. */
PM_DEVICE void block_number_entries(const Tally &tally, int32_t words)
{
    const int32_t share = divide_up(words, blockDim.x);
    const int32_t first = threadIdx.x * share, end = PM_MIN(first + share, words);
    uint32_t seen = 0;
    for (int32_t i = first; i < end; i++)
        seen += __popc(tally.words[i].seen);
    const Prefix prefix = block_prefix(seen);
    seen = (uint32_t)prefix.before;
    for (int32_t i = first; i < end; i++) {
        tally.words[i].before = seen;
        seen += __popc(tally.words[i].seen);
    }
    for (uint32_t i = threadIdx.x; i < prefix.total; i += blockDim.x)
        tally.entries[i] = 0;
}

/*
 * Tallies `transcript`. The `drafts` tokens that follow it get entries but are not counted, so that
 * one tally serves all of a row's positions. Returns false if it left out an id past the
 * vocabulary.
 */
PM_DEVICE bool block_tally(const Tally &tally, const pm_transcript &transcript, int32_t drafts,
                           int32_t vocab_size)
{
    const int32_t words = tally_words(vocab_size);
    for (int32_t i = threadIdx.x; i < words; i += blockDim.x)
        tally.words[i].seen = 0;
    __syncthreads();

    bool stray = false;
    for (int32_t i = threadIdx.x; i < transcript.length + drafts; i += blockDim.x) {
        const uint64_t token = pm_transcript_at(&transcript, i);
        if (token < (uint64_t)vocab_size)
            atomicOr(&tally.words[token / 32].seen, 1u << token % 32);
        else
            stray = true;
    }
    stray = __syncthreads_or(stray);

    block_number_entries(tally, words);
    __syncthreads();

    for (int32_t i = threadIdx.x; i < transcript.length; i += blockDim.x) {
        const uint64_t token = pm_transcript_at(&transcript, i);
        if (token >= (uint64_t)vocab_size)
            continue;
        if (i < transcript.prompt_length)
            atomicOr(tally_entry(tally, (uint32_t)token), IN_PROMPT);
        else
            atomicAdd(tally_entry(tally, (uint32_t)token), 1u);
    }
    return !stray;
}

#endif
