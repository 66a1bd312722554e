#include "schemes/gumbel/tail.h"

#include "base/portable.h"

#include <math.h>

#define LOG_SQRT_2PI 0.91893853320467274178

/* From this many tokens, the saddlepoint gives the dual key's tail to better than 1e-6. */
#define SADDLEPOINT_TOKENS 100

/* Within this many standard deviations of the mean, the saddlepoint's terms cancel. */
#define NEAR_THE_MEAN 0.01

/* v - ln(1 + v), without cancellation near 0. */
static double excess(double v)
{
    if (fabs(v) > 0.01)
        return v - log1p(v);
    double series = 0;
    for (int power = 9; power >= 2; power--)
        series = 1.0 / power - v * series;
    return v * v * series;
}

/* ln k! less Stirling's formula, for k >= 1. The C library's lgamma is not thread-safe. */
static double stirling_error(double k)
{
    if (k < 16) {
        double factorial = 1;
        for (int i = 2; i <= k; i++)
            factorial *= i;
        return log(factorial) - (k + 0.5) * log(k) + k - LOG_SQRT_2PI;
    }
    const double r = 1 / (k * k);
    return (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / k;
}

/* ln(e^-x x^k / k!), in the form that stays accurate for large k (Loader, 2000). */
static double log_poisson(double k, double x)
{
    if (k == 0)
        return -x;
    const double deviance = x < k / 2 ? x - k - k * log(x / k) : k * excess((x - k) / k);
    return -deviance - 0.5 * log(k) - LOG_SQRT_2PI - stirling_error(k);
}

/* Q(n, x) is the chance that a Poisson count of mean x is below n. Sum the smaller side. */
double pm_log_gamma_tail(size_t n, double x)
{
    if (n == 0 || !(x > 0))
        return 0;
    double sum = 1, term = 1;
    if (x >= (double)n) {
        const double reciprocal = 1 / x;
        for (size_t k = n - 1; k > 0 && term > sum * 0x1p-54; k--) {
            term *= (double)k * reciprocal;
            sum += term;
        }
        return log_poisson((double)(n - 1), x) + log(sum);
    }
    for (size_t k = n + 1; term > sum * 0x1p-54; k++) {
        term *= x / (double)k;
        sum += term;
    }
    return log1p(-exp(log_poisson((double)n, x)) * sum);
}

/*
 * The dual key's sum is G * (low + (high - low) * B), with G ~ Gamma(2n) and B ~ Beta(n, n). This
 * is the integrand of its tail over z = logit(B), less the Beta density's constant.
 */
static double log_mixture_term(size_t n, double low, double score, double z)
{
    const double b = 1 / (1 + exp(-z));
    return (double)n * (2 * log(2 * b) - z) +
           pm_log_gamma_tail(2 * n, score / (low + (1 - 2 * low) * b));
}

/* The integrand is smooth with one peak, so the trapezoid rule converges exponentially. */
static double log_mixture_tail(size_t n, double low, double score)
{
    const double count = (double)n, step = 0.85 / sqrt(count + 1);
    const double start = log1p(PM_MAX(score / count - 1, 0) * (1 - 2 * low)); /* near the peak */
    const double log_first = log_mixture_term(n, low, score, start);
    double sum = 1;
    for (int direction = -1; direction <= 1; direction += 2) {
        double term = 1;
        for (int i = direction; term > sum * 1e-8; i += direction) {
            term = exp(log_mixture_term(n, low, score, start + i * step) - log_first);
            sum += term;
        }
    }
    /* 4^-n / Beta(n, n), by Stirling's formula. */
    const double log_constant =
        0.5 * log(count / 2) - LOG_SQRT_2PI + stirling_error(2 * count) - 2 * stirling_error(count);
    return log_constant + log_first + log(sum * step);
}

/* A sum of exponentials with means weights[i] * shares[j], the largest of which is 1. */
typedef struct terms {
    const double *weights;
    size_t n_weights;
    double copies; /* how often each weight occurs */
    double shares[2];
    int n_shares;
} terms;

/* Derivatives 1 to 4 of the cumulant generating function K, and t K' - K. */
typedef struct cumulants {
    double first, second, third, fourth, deviance;
} cumulants;

static inline cumulants cumulants_at(const terms *sum, double t, bool with_deviance)
{
    cumulants k = {0};
    for (int j = 0; j < sum->n_shares; j++) {
        for (size_t i = 0; i < sum->n_weights; i++) {
            const double mean = sum->weights[i] * sum->shares[j];
            const double tilted = mean / (1 - mean * t), square = tilted * tilted;
            k.first += tilted;
            k.second += square;
            k.third += 2 * square * tilted;
            k.fourth += 6 * square * square;
            if (with_deviance)
                k.deviance += excess(tilted * t);
        }
    }
    const double c = sum->copies;
    return (cumulants){c * k.first, c * k.second, c * k.third, c * k.fourth, c * k.deviance};
}

/* Solves K'(t) = x by Newton's method on 1 / K', which is concave and nearly straight. */
static double saddlepoint(const terms *sum, cumulants k, double x)
{
    const double ceiling = 1 - 1 / x; /* where the largest term alone reaches x */
    double t = 0;
    for (int round = 0; round < 64; round++) {
        const double step = k.first * (x - k.first) / (x * k.second);
        t = PM_MIN(t + step, ceiling);
        if (step * step * k.second < 1e-12)
            break;
        k = cumulants_at(sum, t, false);
    }
    return t;
}

/* The Lugannani-Rice formula with its second-order terms (Daniels, 1987). */
static double lugannani_rice(const terms *sum, double t)
{
    const cumulants k = cumulants_at(sum, t, true);
    const double deviation = sqrt(k.second);
    const double u = t * deviation, w = copysign(sqrt(2 * k.deviance), t);
    const double skew = k.third / (k.second * deviation);
    const double kurtosis = k.fourth / (k.second * k.second);
    const double series =
        (1 + kurtosis / 8 - 5 * skew * skew / 24 - skew / (2 * u) - 1 / (u * u)) / u;
    const double log_density = -k.deviance - LOG_SQRT_2PI;
    if (w > 30) /* erfc is about to underflow: take Mills' ratio from its expansion */
        return log_density + log(series + (3 - 15 / (w * w)) / pow(w, 5));
    return log(erfc(w * M_SQRT1_2) / 2 + exp(log_density) * (series - 1 / w + 1 / (w * w * w)));
}

static double log_saddlepoint_tail(const terms *sum, double x)
{
    const cumulants k = cumulants_at(sum, 0, false);
    if (x < k.first * 1e-12)
        return 0;
    const double gap = NEAR_THE_MEAN * sqrt(k.second);
    if (fabs(x - k.first) >= gap)
        return lugannani_rice(sum, saddlepoint(sum, k, x));
    const double below = exp(lugannani_rice(sum, saddlepoint(sum, k, k.first - gap)));
    const double above = exp(lugannani_rice(sum, saddlepoint(sum, k, k.first + gap)));
    return log(below + (above - below) * (x - k.first + gap) / (2 * gap));
}

double pm_log_tail(size_t n, const double *weights, double alpha, double score)
{
    if (n == 0 || !(score > 0))
        return 0;
    double heaviest = weights ? weights[0] : 1, lightest = heaviest;
    for (size_t i = 1; weights && i < n; i++) {
        heaviest = PM_MAX(heaviest, weights[i]);
        lightest = PM_MIN(lightest, weights[i]);
    }
    const bool equal = !weights || lightest == heaviest;
    const double low = PM_MIN(alpha, 1 - alpha), high = 1 - low;
    if (equal && low == 0)
        return pm_log_gamma_tail(n, score / heaviest);
    if (equal && n < SADDLEPOINT_TOKENS)
        return fmin(log_mixture_tail(n, low, score / heaviest), 0);

    const terms sum = {
        .weights = equal ? &heaviest : weights,
        .n_weights = equal ? 1 : n,
        .copies = equal ? (double)n : 1,
        .shares = {1 / heaviest, low / high / heaviest},
        .n_shares = low > 0 ? 2 : 1,
    };
    return fmin(log_saddlepoint_tail(&sum, score / high / heaviest), 0);
}

/* Of all sums of exponentials with these two moments, the gamma has the lightest far tail. */
double pm_log_tail_floor(double mean, double variance, double score)
{
    const double shape = mean * mean / variance, v = score / mean - 1;
    return -shape * excess(v) - LOG_SQRT_2PI - log(1.5 + v * sqrt(shape));
}
