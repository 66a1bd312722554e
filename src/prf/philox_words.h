/* Philox at every position of a text. */
#ifndef PM_PRF_PHILOX_WORDS_H
#define PM_PRF_PHILOX_WORDS_H

#include "prf/prf.h"

/* As pm_prf.words. The hash is the first lane of the state that the context leaves. */
typedef void pm_words_fn(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                         uint32_t *hashes, uint32_t *words);

pm_words_fn pm_philox_words_scalar;
#if defined(__x86_64__)
pm_words_fn pm_philox_words_avx2, pm_philox_words_avx512;
#endif

/* The fastest of the above that this machine runs. */
pm_words_fn pm_philox_words;

pm_complements_fn pm_philox_complements;

#endif
