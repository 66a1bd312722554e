/*
 * A thread's floating-point mode. A host may flush subnormals to zero (-ffast-math does), round
 * another way or trap on overflow, and none of that may reach a draw.
 */
#ifndef PM_BASE_FLOAT_MODE_H
#define PM_BASE_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)

#include <xmmintrin.h>

#define PM_DEFAULT_FLOAT_MODE _MM_MASK_MASK

static inline uint64_t pm_float_mode(void)
{
    return _mm_getcsr() & ~_MM_EXCEPT_MASK;
}

static inline void pm_set_float_mode(uint64_t mode)
{
    _mm_setcsr((unsigned)mode | (_mm_getcsr() & _MM_EXCEPT_MASK));
}

#elif defined(__aarch64__)

#define PM_DEFAULT_FLOAT_MODE 0

static inline uint64_t pm_float_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void pm_set_float_mode(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else /* The host's mode stands. */

#define PM_DEFAULT_FLOAT_MODE 0

static inline uint64_t pm_float_mode(void)
{
    return PM_DEFAULT_FLOAT_MODE;
}

static inline void pm_set_float_mode(uint64_t mode)
{
    (void)mode;
}

#endif

#endif
