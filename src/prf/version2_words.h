/* `blake2s-philox-v2` at every position of a text. */
#ifndef PM_PRF_VERSION2_WORDS_H
#define PM_PRF_VERSION2_WORDS_H

#include "prf/prf.h"

/*
 * As pm_prf.words. The hash is the first word of the digest. A token gets two entries: its tile's
 * word, xor its place in the tile, so that a leader's ends in zeros; and then its own word.
 */
typedef void pm_version2_words_fn(const pm_key *key, const int32_t *padded, int32_t width,
                                  size_t count, uint32_t *hashes, uint32_t *words);

pm_version2_words_fn pm_version2_words_scalar;

/* The complement of a token with the clock E is 1 - exp(-E). */
pm_complements_fn pm_version2_complements_scalar;

#if defined(__x86_64__)
pm_version2_words_fn pm_version2_words_avx2, pm_version2_words_avx512;
pm_complements_fn pm_version2_complements_avx2;
#endif

#endif
