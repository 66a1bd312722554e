/*
 * The repeat units that a group has counted under one profile. A slot holds 62 bits of a unit's
 * salted hash, and two that say in which forms of the texts it was counted. If two units collide,
 * the later one is left out, whatever the key: that loses a token, and keeps the p-value true.
 */
#ifndef PM_DETECT_UNIT_TABLE_H
#define PM_DETECT_UNIT_TABLE_H

#include "base/portable.h"

enum { PM_AS_GIVEN = 1, PM_AS_REPAIRED = 2, PM_BOTH_FORMS = PM_AS_GIVEN | PM_AS_REPAIRED };

/* Start from zeros. */
typedef struct pm_unit_table {
    uint64_t *slots; /* 0 where free; the owner frees them */
    size_t n_slots;
    size_t n_used;
} pm_unit_table;

/* How many slots the table should have to take `extra` more units: its own, if they suffice. */
size_t pm_unit_table_slots_for(const pm_unit_table *table, size_t extra);

/* False without memory, and the table is then as it was. */
bool pm_unit_table_resize(pm_unit_table *table, size_t n_slots);

static inline size_t pm_unit_table_home(const pm_unit_table *table, uint64_t unit)
{
    __extension__ typedef unsigned __int128 wide;
    return (size_t)((wide)(unit | PM_BOTH_FORMS) * table->n_slots >> 64);
}

/* Fetches the slots that a later call will need: a search often runs on into the next line. */
static inline void pm_unit_table_prefetch(const pm_unit_table *table, uint64_t unit)
{
    const size_t home = pm_unit_table_home(table, unit);
    __builtin_prefetch(&table->slots[home]);
    __builtin_prefetch(&table->slots[PM_MIN(home + 8, table->n_slots)]);
}

/* Counts the unit in `forms`, and returns those of them in which it is new. There must be room. */
static inline unsigned pm_unit_table_add(pm_unit_table *table, uint64_t unit, unsigned forms)
{
    size_t slot = pm_unit_table_home(table, unit);
    while (table->slots[slot] && (table->slots[slot] ^ unit) > PM_BOTH_FORMS)
        slot = slot + 1 < table->n_slots ? slot + 1 : 0;
    const unsigned earlier = table->slots[slot] & PM_BOTH_FORMS;
    table->slots[slot] = (unit & ~(uint64_t)PM_BOTH_FORMS) | earlier | forms;
    table->n_used += !earlier;
    return forms & ~earlier;
}

#endif
