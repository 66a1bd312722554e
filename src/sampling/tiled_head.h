/* The head of a row is its first tokens by rank. These find it without sorting. */
#ifndef PM_SAMPLING_TILED_HEAD_H
#define PM_SAMPLING_TILED_HEAD_H

#include "sampling/tiles.h"

/* A cutoff that at least `count` tiles reach, and if it can be helped not many more. */
pm_rank pm_head_of_tiles(const pm_tiled_row *row, int32_t count);

/*
 * Lists the first `k` tokens in the row's candidates, or all that can be drawn if they are fewer,
 * and gives their number.
 */
size_t pm_list_top_k(const pm_tiled_row *row, int32_t k);

/* The cutoff that keeps just those. */
pm_rank pm_top_k_cutoff(const pm_tiled_row *row, int32_t k);

#endif
