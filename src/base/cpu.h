/* What the processor, and the system that runs on it, can do. */
#ifndef PM_BASE_CPU_H
#define PM_BASE_CPU_H

#include <stdbool.h>

/* With FMA, F16C, BMI and POPCNT. */
bool pm_cpu_has_avx2(void);

/* The foundation and DQ. */
bool pm_cpu_has_avx512(void);

#endif
