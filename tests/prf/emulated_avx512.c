#include "support/emulated_avx512.h"

#include "prf/words_avx512.c" /* NOLINT(bugprone-suspicious-include) */
