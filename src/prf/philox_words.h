/* The keyed function at every position of a text. */
#ifndef PM_PRF_PHILOX_WORDS_H
#define PM_PRF_PHILOX_WORDS_H

#include <stddef.h>
#include <stdint.h>

/* How far past `count` the functions below may read and write. */
#define PM_WORDS_SLACK 8

/*
 * `padded` holds `width` entries of context and then `count` tokens. Writes each token's word, and
 * as a hash of its context the first lane of the state that the context leaves.
 */
typedef void pm_words_fn(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                         uint32_t *hashes, uint32_t *words);

pm_words_fn pm_philox_words_scalar;
#if defined(__x86_64__)
pm_words_fn pm_philox_words_avx2;
#endif

/* The fastest of the above that this machine runs. */
pm_words_fn pm_philox_words;

#endif
