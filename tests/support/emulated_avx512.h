/*
 * AVX-512 by SIMDe on AVX2, so that its logic is tested on machines that cannot run it. Linked
 * ahead of the library, the one file that includes this takes the place of cpu.c.
 */
#ifndef PM_TESTS_EMULATED_AVX512_H
#define PM_TESTS_EMULATED_AVX512_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/cmp.h>
#include <simde/x86/avx512/compress.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/mul.h>
#include <simde/x86/avx512/permutex2var.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/shuffle.h>

/* The two conversions that SIMDe 0.7 lacks, a half at a time. */
#define WIDEN(type, convert, halves)                                                               \
    (((union {                                                                                     \
         type whole;                                                                               \
         __typeof__(convert(_mm_setzero_si128())) parts[2];                                        \
     }){.parts = {convert(_mm256_castsi256_si128(halves)),                                         \
                  convert(_mm256_extracti128_si256(halves, 1))}})                                  \
         .whole)
#undef _mm512_cvtph_ps
#undef _mm512_cvtepu16_epi32
#define _mm512_cvtph_ps(halves) WIDEN(simde__m512, _mm256_cvtph_ps, halves)
#define _mm512_cvtepu16_epi32(halves) WIDEN(simde__m512i, _mm256_cvtepu16_epi32, halves)

#include "base/cpu.h"

/* The suites have AVX2 in their own run. */
bool pm_cpu_has_avx2(void)
{
    return false;
}

bool pm_cpu_has_avx512(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

#endif
