#include "schemes/scheme.h"

const pm_scheme *pm_scheme_at(size_t index)
{
    static const pm_scheme *(*const all[])(void) = {
        pm_gumbel_scheme, pm_dual_key_scheme, pm_sglang_gumbel_scheme, pm_synthid_table_scheme,
        pm_synthid_hashed_scheme};
    return index < PM_COUNT(all) ? all[index]() : NULL;
}
