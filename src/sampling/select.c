#include "sampling/select.h"

pm_rank pm_select(pm_candidate *candidates, size_t count, uint64_t target)
{
    /* Scattered pivots, since sorted rows are common. They change the time, never the result. */
    uint64_t scatter = 0;
    while (count > 0) {
        scatter = scatter * 6364136223846793005u + 1442695040888963407u;
        pm_candidate *chosen = &candidates[(scatter >> 32) * count >> 32];
        const pm_candidate pivot = *chosen;
        *chosen = candidates[--count];

        /* Moves those before the pivot to the front. A branch here could not be predicted. */
        size_t before = 0;
        uint64_t weight_before = 0;
        for (size_t i = 0; i < count; i++) {
            const pm_candidate candidate = candidates[i];
            const uint64_t is_before = candidate.rank > pivot.rank;
            candidates[i] = candidates[before];
            candidates[before] = candidate;
            before += is_before;
            weight_before += candidate.weight & -is_before;
        }

        if (weight_before >= target) {
            count = before;
        } else if (weight_before + pivot.weight >= target) {
            return pivot.rank;
        } else {
            target -= weight_before + pivot.weight;
            candidates += before;
            count -= before;
        }
    }
    return 0;
}
