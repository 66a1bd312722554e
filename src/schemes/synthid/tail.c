/* Barndorff-Nielsen's saddlepoint formula, with Daniels' correction for a sum of whole numbers. */
#include "schemes/synthid/tail.h"

#include <math.h>

/* Within this many standard deviations of the mean, the formula's terms cancel. */
#define NEAR_THE_MEAN 0.01

/* No tilt is larger: at this one, even the lightest bit is all but certain. */
#define MAX_TILT 64.0

/* A token's score when each bit's odds are multiplied by exp(tilt * weight). */
typedef struct tilted {
    double mean, shortfall; /* these add up to the largest score */
    double variance;
} tilted;

static tilted tilted_by(pm_weighted_bits bits, double tilt)
{
    const double ratio = exp(-tilt);
    double odds_against = (1 - bits.chance) / bits.chance;
    tilted sum = {0};
    for (size_t layer = 1; layer <= bits.depth; layer++) {
        odds_against = fmin(odds_against * ratio, 1e300);
        const double weight = (double)layer, set = 1 / (1 + odds_against);
        sum.mean += weight * set;
        sum.shortfall += weight * odds_against * set;
        sum.variance += weight * weight * odds_against * set * set;
    }
    return sum;
}

/* The tilt that gives this mean. It is Newton's method on the mean's logit, which is nearly
 * straight. */
static double saddlepoint(pm_weighted_bits bits, double mean)
{
    const double largest = pm_bits_largest(bits), odds = mean / (largest - mean);
    double tilt = 0, low = -MAX_TILT, high = MAX_TILT;
    for (int round = 0; round < 100; round++) {
        const tilted at = tilted_by(bits, tilt);
        const double slope = at.variance * largest / (at.mean * at.shortfall);
        const double step = log(odds * at.shortfall / at.mean) / slope;
        if (fabs(step) <= 1e-6 * fabs(tilt))
            return tilt + step;
        *(step > 0 ? &low : &high) = tilt;
        tilt = tilt + step > low && tilt + step < high ? tilt + step : (low + high) / 2;
    }
    return tilt;
}

/* The cumulant generating function of a token's score. */
static double cumulant(pm_weighted_bits bits, double tilt)
{
    /* Counting the clear bits in place of the set ones keeps the exponent from overflowing. */
    const double chance = tilt > 0 ? 1 - bits.chance : bits.chance;
    double sum = tilt > 0 ? tilt * pm_bits_largest(bits) : 0;
    for (size_t layer = 1; layer <= bits.depth; layer++)
        sum += log1p(chance * expm1(-fabs(tilt) * (double)layer));
    return sum;
}

static double log_normal_tail(double z)
{
    if (z < 30)
        return log(erfc(z * M_SQRT1_2) / 2);
    /* erfc is about to underflow: take Mills' ratio from its expansion. */
    return -z * z / 2 - log(z * sqrt(2 * M_PI)) + log1p((3 / (z * z) - 1) / (z * z));
}

/* Of n tokens whose scores have this mean, which is not that without a mark. */
static double log_saddlepoint_tail(pm_weighted_bits bits, double n, double mean)
{
    const double tilt = saddlepoint(bits, mean);
    const double r = copysign(sqrt(2 * n * (tilt * mean - cumulant(bits, tilt))), tilt);
    const double v = 2 * sinh(tilt / 2) * sqrt(n * tilted_by(bits, tilt).variance);
    return log_normal_tail(r + log(v / r) / r);
}

double pm_bits_log_tail(pm_weighted_bits bits, size_t n, double score)
{
    if (n == 0 || !(score > 0))
        return 0;
    const double count = (double)n;
    if (score >= count * pm_bits_largest(bits))
        return count * (double)bits.depth * log(bits.chance);

    const double mean = (score - 0.5) / count, expected = bits.chance * pm_bits_largest(bits);
    const double gap = NEAR_THE_MEAN * sqrt(pm_bits_variance(bits) / count);
    if (fabs(mean - expected) >= gap)
        return log_saddlepoint_tail(bits, count, mean);
    const double below = exp(log_saddlepoint_tail(bits, count, expected - gap));
    const double above = exp(log_saddlepoint_tail(bits, count, expected + gap));
    return log(below + (above - below) * (mean - expected + gap) / (2 * gap));
}
