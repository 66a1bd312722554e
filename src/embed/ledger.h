/*
 * The opening of a stateless draw, on host and device. The caller holds a ledger, `openings`, of
 * the eighths of a nat that each request had left after each position.
 */
#ifndef PM_EMBED_LEDGER_H
#define PM_EMBED_LEDGER_H

#include "base/portable.h"

#include <philomark/sampling.h>

/* Where a row stands in its opening. All zero is a row that has none. */
typedef struct pm_ledger_row {
    int16_t *entry; /* for the row to fill in; NULL past the longest opening */
    int32_t offset; /* how many of the rows just before it are its request's */
    int32_t left;   /* the eighths left before the first of those */
} pm_ledger_row;

/* Whether `row` comes after exactly `offset` rows of its request, from offset 0 up. */
PM_INLINE bool pm_follows_its_drafts(const pm_draw_args *args, int32_t row, int32_t offset)
{
    if (offset > row)
        return false;
    if (offset == 0)
        return row == 0 || !args->requests || args->requests[row - 1] != args->requests[row];
    for (int32_t back = 1; back <= offset; back++)
        if (args->requests[row - back] != args->requests[row] ||
            args->offsets[row - back] != offset - back)
            return false;
    return true;
}

/* `eighths` is the size of a whole opening. The row's offset is known to be in range. */
PM_INLINE pm_row_status pm_ledger_read(const pm_draw_args *args, int32_t eighths, int32_t row,
                                       int32_t request, int64_t position, pm_ledger_row *ledger)
{
    const int32_t offset = args->offsets ? args->offsets[row] : 0;
    if (offset > position || !pm_follows_its_drafts(args, row, offset))
        return PM_ROW_BAD_SETTING;
    if (position >= PM_MAX_OPENING)
        return PM_ROW_OK;
    int16_t *entries = args->openings + (size_t)request * PM_MAX_OPENING;
    const int32_t left = position == offset ? eighths : entries[position - offset - 1];
    ledger->entry = entries + position;
    ledger->offset = offset;
    ledger->left = PM_MAX(0, PM_MIN(left, eighths));
    return PM_ROW_OK;
}

/* What is left for the row itself, when its request's rows before it have `gathered` so many. */
PM_INLINE int32_t pm_ledger_left(const pm_ledger_row *ledger, int32_t gathered)
{
    return PM_MAX(ledger->left - gathered, 0);
}

/* Enters a row that was drawn. `gathered` now includes its own eighths. */
PM_INLINE void pm_ledger_write(const pm_ledger_row *ledger, int32_t gathered)
{
    if (ledger->entry)
        *ledger->entry = (int16_t)pm_ledger_left(ledger, gathered);
}

#endif
