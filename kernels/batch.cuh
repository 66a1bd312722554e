/* The launches that the stateless calls and the sampler share. */
#ifndef PM_KERNELS_BATCH_CUH
#define PM_KERNELS_BATCH_CUH

#include "kernels/plan.cuh"
#include "kernels/slots.cuh"

/*
 * A batch of draws, and where their tokens go. A stateless draw is a step without slots, and sets
 * only `rows`, `token_type`, `tokens`, `probabilities` and `statuses` of the arguments.
 */
struct Batch {
    pm_step_args args;
    Draws draws;
    Slots slots;
};

extern "C" {

/* Chooses the token of each scanned draw, commits them to the slots, and writes the outputs. */
pm_status pm_cuda_finish(const Batch *batch, bool second_draws, void *stream, pm_error *error);

/* Plans, scans and finishes a step or a verification. */
pm_status pm_cuda_step(const Batch *batch, const pm_mark *mark, void *stream, pm_error *error);

/* Drafts from `slots`, or from the arguments' history if it has none. `takes` is [rows]. */
pm_status pm_cuda_draft_rows(const pm_draft_args *args, const Slots *slots, uint32_t *takes,
                             void *stream, pm_error *error);
}

#endif
