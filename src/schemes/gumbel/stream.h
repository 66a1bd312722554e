/* How the Gumbel schemes mark, on host and device: the key gives the noise of the draw. */
#ifndef PM_SCHEMES_GUMBEL_STREAM_H
#define PM_SCHEMES_GUMBEL_STREAM_H

#include "prf/version2.h"
#include "schemes/mark.h"

/* Whether a dual-key step uses key B. */
PM_INLINE bool pm_routes_to_b(const pm_mark *mark, uint64_t seed, uint32_t position)
{
    if (!mark->dual_key)
        return false;
    const pm_stream routing = pm_seeded_stream(mark->version, seed, position, PM_DOMAIN_ROUTING);
    return pm_uniform(pm_stream_word(&routing, 0)) < mark->settings.alpha;
}

PM_INLINE pm_stream pm_marked_stream(const pm_mark *mark, bool key_b, const int32_t *context)
{
    if (mark->version == PM_PRF_V2)
        return pm_hashed_stream(&mark->keys[0], context, mark->context_width);
    const uint64_t key = key_b ? mark->keys[1].limbs[0] : mark->keys[0].limbs[0];
    return pm_keyed_stream(key, context, mark->context_width);
}

#endif
