/*
 * What holds a sampler's slots and does its work: one engine for the CPU, one for CUDA.
 *
 * The sampler has checked all that the host can know: slots are in range and, where a call needs
 * it, started; prompts fit; ids are in the vocabulary; options and arguments are complete, with no
 * 0 left for a default (`num_valid_tokens` is the width to draw from, and a draft's `num_requests`
 * is `max_batch`). What depends on a slot's length is the engine's to check.
 */
#ifndef PM_EMBED_ENGINE_H
#define PM_EMBED_ENGINE_H

#include "embed/slot.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pm_engine pm_engine;

typedef struct pm_engine_ops {
    size_t (*size)(const pm_sampler_options *options);
    pm_status (*create)(const pm_sampler_options *options, const pm_mark *mark, pm_engine **engine,
                        pm_error *error);
    void (*destroy)(pm_engine *engine);

    /* Replaces a slot by `state`, whose output is empty. Releasing is starting with all zeros. */
    pm_status (*start)(pm_engine *engine, int32_t slot, const pm_slot *state, const int32_t *prompt,
                       pm_error *error);
    pm_status (*update)(pm_engine *engine, int32_t slot, const pm_request_params *params,
                        pm_error *error);
    pm_status (*append)(pm_engine *engine, int32_t slot, const int32_t *tokens, int32_t count,
                        pm_error *error);
    /* The two slots differ. */
    pm_status (*fork)(pm_engine *engine, int32_t source, int32_t target, uint64_t seed,
                      pm_error *error);
    pm_status (*rollback)(pm_engine *engine, int32_t slot, int32_t count, pm_error *error);
    /* Copies a slot's state, and up to `capacity` tokens of its output. */
    pm_status (*read)(pm_engine *engine, int32_t slot, pm_slot *state, int32_t *output,
                      int32_t capacity, pm_error *error);

    /*
     * A step or a verification, of at least one row. A row's status is the first that applies of
     * pm_row_request, a duplicate slot, pm_slot_status, pm_row_drafts, and the draws that it
     * reaches. `finished` is 1 for a row that is PM_ROW_FINISHED or has just become so.
     */
    pm_status (*step)(pm_engine *engine, const pm_step_args *args, pm_error *error);
    /* Its rows can be padding, out of range, duplicates or not started; all others are OK. */
    pm_status (*draft)(pm_engine *engine, const pm_draft_args *args, pm_error *error);
    pm_status (*check)(pm_engine *engine, pm_error *error);
} pm_engine_ops;

/* The first member of each engine's own struct. The sampler fills it in. */
struct pm_engine {
    const pm_engine_ops *ops;
    void *stream;
};

const pm_engine_ops *pm_cpu_engine(void);

/* Makes a second CPU engine, with a copy of every slot. */
pm_status pm_cpu_engine_clone(const pm_engine *base, pm_engine **clone, pm_error *error);
void pm_cpu_engine_set_seed(pm_engine *engine, int32_t slot, uint64_t seed);

#ifdef __cplusplus
}
#endif

#endif
