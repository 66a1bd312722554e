/*
 * Which tokens a request has seen, and how often, for the penalties: a bit for each id, and an
 * entry for each bit that is set. A stateless call builds one for each row. A sampler keeps one for
 * each slot, and counts only what is new.
 */
#ifndef PM_KERNELS_TALLY_CUH
#define PM_KERNELS_TALLY_CUH

#include "kernels/block.cuh"
#include "sampling/transcript.h"

/*
 * An entry counts the token's occurrences in the output, under this flag. It is blank, or 0, for a
 * token that was only drafted or has been taken back.
 */
constexpr uint32_t IN_PROMPT = 0x80000000u;

constexpr uint32_t WORD_IDS = 32;

struct TallyWord {
    uint32_t seen;  /* one bit for each id */
    uint32_t first; /* where the entries of those bits start */
};

struct Tally {
    TallyWord *words; /* NULL where no penalty applies */
    uint32_t *entries;
};

PM_INLINE int32_t tally_words(int32_t vocab_size)
{
    return divide_up(vocab_size, WORD_IDS);
}

/* How many of a word's entries come before that of `token`. */
PM_DEVICE uint32_t place_in(TallyWord word, uint32_t token)
{
    return __popc(word.seen & ((1u << token % WORD_IDS) - 1));
}

PM_DEVICE bool has_bit(TallyWord word, uint32_t token)
{
    return word.seen >> token % WORD_IDS & 1;
}

/* The entry of a token whose bit is set. */
PM_DEVICE uint32_t *tally_entry(const Tally &tally, uint32_t token)
{
    const TallyWord word = tally.words[token / WORD_IDS];
    return &tally.entries[word.first + place_in(word, token)];
}

/* ---- Memory ---- */

struct Tallies {
    TallyWord *words;  /* [count, tally_words(vocab_size)] */
    uint32_t *entries; /* [count, room] */
    int32_t vocab_size;
    uint32_t room;
};

/* Each of `count` tallies can take in `max_length` tokens, and has `spare` entries more. */
static inline Tallies take_tallies(pm_arena *arena, size_t count, int32_t vocab_size,
                                   int64_t max_length, uint32_t spare)
{
    Tallies tallies;
    tallies.vocab_size = vocab_size;
    tallies.room = (uint32_t)PM_MAX(PM_MIN(max_length, vocab_size), 0) + spare;
    tallies.words = take<TallyWord>(arena, max_length > 0 ? count * tally_words(vocab_size) : 0);
    tallies.entries = take<uint32_t>(arena, count * tallies.room);
    return tallies;
}

PM_DEVICE Tally tally_at(const Tallies &tallies, size_t index)
{
    return {tallies.words + index * tally_words(tallies.vocab_size),
            tallies.entries + index * tallies.room};
}

/* ---- Building one. Ids past the vocabulary are left out. ---- */

/* Sets the bits of the first `length` tokens, and no others. Returns false if it left one out. */
PM_DEVICE bool block_set_bits(const Tally &tally, const pm_transcript &transcript, int32_t length,
                              int32_t vocab_size)
{
    for (int32_t i = threadIdx.x; i < tally_words(vocab_size); i += blockDim.x)
        tally.words[i].seen = 0;
    __syncthreads();

    bool stray = false;
    for (int32_t i = threadIdx.x; i < length; i += blockDim.x) {
        const uint64_t token = pm_transcript_at(&transcript, i);
        if (token < (uint64_t)vocab_size)
            atomicOr(&tally.words[token / WORD_IDS].seen, 1u << token % WORD_IDS);
        else
            stray = true;
    }
    return !__syncthreads_or(stray);
}

/* Gives each bit that is set a blank entry, with no gaps. Returns their number. */
PM_DEVICE uint32_t block_lay_out_entries(const Tally &tally, int32_t vocab_size)
{
    const int32_t words = tally_words(vocab_size), share = divide_up(words, blockDim.x);
    const int32_t first = threadIdx.x * share, end = PM_MIN(first + share, words);
    uint32_t seen = 0;
    for (int32_t i = first; i < end; i++)
        seen += __popc(tally.words[i].seen);
    const Prefix prefix = block_prefix(seen);
    seen = (uint32_t)prefix.before;
    for (int32_t i = first; i < end; i++) {
        tally.words[i].first = seen;
        seen += __popc(tally.words[i].seen);
    }
    for (uint32_t i = threadIdx.x; i < prefix.total; i += blockDim.x)
        tally.entries[i] = 0;
    __syncthreads();
    return (uint32_t)prefix.total;
}

/* Shares out the counting of the tokens from `first` on, which all have entries. */
PM_DEVICE void count_tokens(const Tally &tally, const pm_transcript &transcript, int32_t first,
                            int32_t vocab_size)
{
    for (int32_t i = first + threadIdx.x; i < transcript.length; i += blockDim.x) {
        const uint64_t token = pm_transcript_at(&transcript, i);
        if (token >= (uint64_t)vocab_size)
            continue;
        if (i < transcript.prompt_length)
            atomicOr(tally_entry(tally, (uint32_t)token), IN_PROMPT);
        else
            atomicAdd(tally_entry(tally, (uint32_t)token), 1u);
    }
}

/* Tallies `transcript` from nothing. Returns false if it left out an id. */
PM_DEVICE bool block_tally(const Tally &tally, const pm_transcript &transcript, int32_t vocab_size)
{
    const bool whole = block_set_bits(tally, transcript, transcript.length, vocab_size);
    block_lay_out_entries(tally, vocab_size);
    count_tokens(tally, transcript, 0, vocab_size);
    return whole;
}

#endif
