#include "detect/unit_table.h"

#include <stdlib.h>

/* A table is at most four fifths full, and grows by half: a unit takes 10 to 15 bytes. */
size_t pm_unit_table_slots_for(const pm_unit_table *table, size_t extra)
{
    const size_t n_units = table->n_used + extra, needed = n_units + (n_units + 3) / 4;
    if (needed <= table->n_slots)
        return table->n_slots;
    return PM_MAX(needed, table->n_slots + table->n_slots / 2);
}

bool pm_unit_table_resize(pm_unit_table *table, size_t n_slots)
{
    pm_unit_table resized = {calloc(n_slots, sizeof *resized.slots), n_slots, 0};
    if (!resized.slots)
        return false;
    for (size_t i = 0; i < table->n_slots; i++)
        if (table->slots[i])
            pm_unit_table_add(&resized, table->slots[i], table->slots[i] & PM_BOTH_FORMS);
    free(table->slots);
    *table = resized;
    return true;
}
