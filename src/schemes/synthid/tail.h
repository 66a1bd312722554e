/* The tail of SynthID's score when there is no mark. */
#ifndef PM_SCHEMES_SYNTHID_TAIL_H
#define PM_SCHEMES_SYNTHID_TAIL_H

#include <stddef.h>

/* A token's score: bits of the weights 1 to `depth`, each set with a chance between 0 and 1. */
typedef struct pm_weighted_bits {
    size_t depth;
    double chance;
} pm_weighted_bits;

static inline double pm_bits_largest(pm_weighted_bits bits)
{
    return (double)(bits.depth * (bits.depth + 1)) / 2;
}

static inline double pm_bits_variance(pm_weighted_bits bits)
{
    return bits.chance * (1 - bits.chance) * pm_bits_largest(bits) * (double)(2 * bits.depth + 1) /
           3;
}

/* The log of the chance that n such scores add up to `score`, a whole number, or more. */
double pm_bits_log_tail(pm_weighted_bits bits, size_t n, double score);

#endif
