#include "output/damage.h"

#include "base/utf8.h"

#include <philomark/text.h>

#include <stdio.h>

enum { MAX_SAMPLE_BYTES = 16 << 10 };

void pm_damage_look(pm_damage_watch *watch, pm_slice text)
{
    pm_repairer *repairer;
    if (!text.data || watch->is_seen || pm_repairer_create(&repairer, NULL) != PM_OK)
        return;
    if (text.size > MAX_SAMPLE_BYTES)
        text.size = pm_utf8_start(text, MAX_SAMPLE_BYTES);
    pm_slice repaired;
    const pm_status status =
        pm_repairer_repair(repairer, text.data, text.size, &repaired.data, &repaired.size, NULL);
    if (status == PM_OK && repaired.data != text.data)
        watch->is_seen = true;
    pm_repairer_destroy(repairer);
}

void pm_damage_tell(const pm_damage_watch *watch)
{
    if (watch->is_seen)
        fputs("Some texts look copied, wrapped or quoted, which can hide the mark; --repair undoes "
              "that.\n",
              stderr);
}
