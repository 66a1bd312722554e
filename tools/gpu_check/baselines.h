/* What the timings are set beside. Both take `rows` dense rows of device memory. */
#ifndef PM_GPU_CHECK_BASELINES_H
#define PM_GPU_CHECK_BASELINES_H

#include <philomark/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The floor: reads `size` bytes, a multiple of 16, once. `sink` is one word, seldom written. */
pm_status read_once(const void *memory, size_t size, int32_t *sink, void *stream, pm_error *error);

typedef struct sorted_draw {
    const float *logits;
    int32_t rows, vocab_size;
    float top_p;
    int32_t *tokens;
} sorted_draw;

/* Unmarked top-p the usual way: CUB's segmented radix sort, a running sum, and a draw. */
size_t sorted_draw_workspace(const sorted_draw *draw);
pm_status sorted_draw_prepare(const sorted_draw *draw, void *workspace, void *stream,
                              pm_error *error);
pm_status sorted_draw_run(const sorted_draw *draw, void *workspace, void *stream, pm_error *error);

#ifdef __cplusplus
}
#endif

#endif
