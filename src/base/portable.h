/* What lets one header serve as C on the host and as CUDA C++ on the device. */
#ifndef PM_BASE_PORTABLE_H
#define PM_BASE_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define PM_INLINE static __host__ __device__ __forceinline__
#else
#define PM_INLINE static inline
#endif

#if defined(__CUDA_ARCH__)
#define PM_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define PM_UNROLL
#else
#define PM_UNROLL _Pragma("GCC unroll 16")
#endif

#define PM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PM_COUNT(array) (sizeof(array) / sizeof *(array))

PM_INLINE uint32_t pm_rotate_right(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

PM_INLINE uint32_t pm_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PM_INLINE float pm_bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
