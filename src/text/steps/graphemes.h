/* Where the characters that a reader sees begin: the extended clusters of Unicode's annex 29. */
#ifndef PM_TEXT_STEPS_GRAPHEMES_H
#define PM_TEXT_STEPS_GRAPHEMES_H

#include "base/bytes.h"

/* Whether a cluster starts or ends at the character `at`. The halves of a flag count as two. */
bool pm_is_grapheme_boundary(pm_slice text, size_t at);

#endif
