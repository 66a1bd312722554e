/* A sampler's slots in device memory. */
#ifndef PM_KERNELS_SLOTS_CUH
#define PM_KERNELS_SLOTS_CUH

#include "embed/slot.h"
#include "kernels/kept_tally.cuh"

/* What can fail on the device: a row, with its pm_row_status, or one of these. */
enum { FAULT_APPEND = 0x80, FAULT_ROLLBACK };

/* A failure as one integer, so that the least can be kept: its row, its slot, and its cause. */
typedef unsigned long long Fault;
constexpr Fault NO_FAULT = ~0ull;

struct Slots {
    pm_slot *states;           /* [count]; NULL in a stateless call */
    int32_t *tokens;           /* [count, max_length] */
    uint8_t *kinds;            /* [count, max_length] */
    pm_opening_step *openings; /* [count, PM_MAX_OPENING] */
    TallyState *tally_states;  /* [count] */
    Tallies tallies;
    Fault *fault;
    int32_t count, max_length;
};

PM_INLINE int32_t *slot_tokens(const Slots &slots, size_t slot)
{
    return slots.tokens + slot * slots.max_length;
}

PM_DEVICE pm_slot_arrays slot_arrays(const Slots &slots, size_t slot)
{
    return {slot_tokens(slots, slot), slots.kinds + slot * slots.max_length,
            slots.openings + slot * PM_MAX_OPENING};
}

PM_DEVICE void report_fault(const Slots &slots, int32_t row, int32_t slot, int cause)
{
    atomicMin(slots.fault, (Fault)row << 40 | (Fault)(uint32_t)slot << 8 | (Fault)cause);
}

/* Looks up a row's slot, which is the row's to use unless an earlier row names it too. */
PM_DEVICE pm_row_status block_claim_slot(const Slots &slots, const int32_t *names, int32_t row,
                                         int32_t *slot)
{
    const pm_row_status status = pm_row_request(names, slots.count, row, slot);
    if (status != PM_ROW_OK || !names)
        return status;
    bool taken = false;
    for (int32_t earlier = threadIdx.x; earlier < row; earlier += blockDim.x)
        taken |= names[earlier] == *slot;
    return __syncthreads_or(taken) ? PM_ROW_DUPLICATE_SLOT : PM_ROW_OK;
}

#endif
