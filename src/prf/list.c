#include "prf/prf.h"

const pm_prf *pm_prf_at(size_t index)
{
    static const pm_prf *(*const all[])(void) = {pm_philox_prf, pm_version2_prf};
    return index < PM_COUNT(all) ? all[index]() : NULL;
}
