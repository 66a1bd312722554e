/*
 * A scheme and a keyed function that the library knows nothing of. The scheme differs from Gumbel
 * in all that a scheme may: a token scores 1 if its word falls in the green share, or else 0.
 */
#ifndef PM_TESTS_SCHEMES_GREEN_LIST_H
#define PM_TESTS_SCHEMES_GREEN_LIST_H

#include "schemes/scheme.h"

/* `window` holds a context and then the token. */
bool is_green(const pm_mark *mark, const int32_t *window);

double log_binomial_tail(size_t n, double share, double count);

#endif
