/* SGLang's keyed function: MurmurHash3_x86_32 with seed 0, over 32-bit words. We only detect it. */
#ifndef PM_PRF_MURMUR_H
#define PM_PRF_MURMUR_H

#include "prf/prf.h"

uint32_t pm_murmur(const uint32_t *words, size_t count);

/*
 * The form in which pm_murmur_prf takes its keys. A context uses key A if its coin is below
 * `threshold`, and otherwise key B.
 */
pm_key pm_murmur_keys(uint64_t a, uint64_t b, uint32_t threshold);

/* Two contexts get the same hash from it just when their pm_murmur is the same. */
const pm_prf *pm_murmur_prf(void);

#endif
