#include "base/cpu.h"

#ifdef __x86_64__

/*
 * These read what the compiler's runtime found at start-up; CPUID itself is slow under a
 * hypervisor. Older compilers cannot ask for F16C, but no processor has AVX2 without it.
 */
bool pm_cpu_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi") && __builtin_cpu_supports("popcnt");
}

bool pm_cpu_has_avx512(void)
{
    return pm_cpu_has_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512dq");
}

#else

bool pm_cpu_has_avx2(void)
{
    return false;
}

bool pm_cpu_has_avx512(void)
{
    return false;
}

#endif
