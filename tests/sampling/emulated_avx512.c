#include "support/emulated_avx512.h"

#include "sampling/avx512.c" /* NOLINT(bugprone-suspicious-include) */
