#include "sampling/select.h"

size_t pm_select(pm_candidate *candidates, size_t count, uint64_t target)
{
    /* Scattered pivots, since sorted rows are common. They change the time, never the result. */
    uint64_t scatter = 0;
    size_t first = 0, end = count;
    while (first < end) {
        scatter = scatter * 6364136223846793005u + 1442695040888963407u;
        pm_candidate *chosen = &candidates[first + ((scatter >> 32) * (end - first) >> 32)];
        const pm_candidate pivot = *chosen;
        *chosen = candidates[end - 1];

        /* Moves those before the pivot to the front. A branch here could not be predicted. */
        size_t place = first;
        uint64_t weight_before = 0;
        for (size_t i = first; i < end - 1; i++) {
            const pm_candidate candidate = candidates[i];
            const uint64_t is_before = candidate.rank > pivot.rank;
            candidates[i] = candidates[place];
            candidates[place] = candidate;
            place += is_before;
            weight_before += candidate.weight & -is_before;
        }
        candidates[end - 1] = candidates[place];
        candidates[place] = pivot;

        if (weight_before >= target) {
            end = place;
        } else if (weight_before + pivot.weight >= target) {
            return place + 1;
        } else {
            target -= weight_before + pivot.weight;
            first = place + 1;
        }
    }
    return count;
}
