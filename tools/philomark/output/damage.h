/* Noticing, in a scan without repair, that texts look copied. A sample keeps that cheap. */
#ifndef PM_OUTPUT_DAMAGE_H
#define PM_OUTPUT_DAMAGE_H

#include "base/bytes.h"

#include <stdatomic.h>

/* Threads may share it. */
typedef struct pm_damage_watch {
    atomic_bool is_seen;
} pm_damage_watch;

/* Every text of the first few batches, and then the first of each. */
static inline bool pm_damage_is_sampled(uint64_t batch, uint32_t index)
{
    return batch < 8 || index == 0;
}

/* `text` is valid UTF-8, or absent. */
void pm_damage_look(pm_damage_watch *watch, pm_slice text);

/* Adds a line to the summary, if any was seen. */
void pm_damage_tell(const pm_damage_watch *watch);

#endif
