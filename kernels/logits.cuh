/* Reading a row, a group at a time. Fetching is apart from decoding, so that loads can overlap. */
#ifndef PM_KERNELS_LOGITS_CUH
#define PM_KERNELS_LOGITS_CUH

#include "kernels/plan.cuh"

/* A group as it lies in memory. One of 16-bit logits fills only `x` and `y`. */
typedef uint4 Packed;

struct Group {
    float logit[GROUP];
};

/* It selects, since a run-time index would move the group out of registers. */
PM_DEVICE float member_of(const Group &group, int member)
{
    float logit = group.logit[0];
    PM_UNROLL
    for (int i = 1; i < GROUP; i++)
        logit = i == member ? group.logit[i] : logit;
    return logit;
}

/* A row's place in memory, as registers hold it. */
struct Logits {
    const void *start;
    pm_logit_type type;
    int32_t count;
    int32_t whole_groups; /* those that one aligned load can fetch: none if `start` is unaligned */
};

PM_DEVICE Logits logits_of(const pm_plan &draw, pm_logit_type type)
{
    const bool aligned = ((uintptr_t)draw.logits & (GROUP * pm_logit_size(type) - 1)) == 0;
    return {draw.logits, type, draw.vocab_size, aligned ? draw.vocab_size / GROUP : 0};
}

/* The whole group that lies `group` groups after `start`. */
PM_DEVICE Packed fetch_whole(const void *start, pm_logit_type type, int32_t group)
{
    if (pm_logit_size(type) == 4)
        return __ldg(static_cast<const uint4 *>(start) + group);
    const uint2 halves = __ldg(static_cast<const uint2 *>(start) + group);
    return {halves.x, halves.y, 0, 0};
}

PM_DEVICE bool can_fetch_pairs(const Logits &logits)
{
    return (uintptr_t)logits.start % sizeof(uint4) == 0;
}

/* Two whole groups of 16-bit logits in one load. `group` is even. */
PM_DEVICE void fetch_pair(const void *start, int32_t group, Packed *pair)
{
    const uint4 halves = __ldg(static_cast<const uint4 *>(start) + group / 2);
    pair[0] = {halves.x, halves.y, 0, 0};
    pair[1] = {halves.z, halves.w, 0, 0};
}

/* Past the end of the row come all ones, which are NaN in every type. */
template <class Element> PM_DEVICE Packed fetch_elements(const Logits &logits, int32_t group)
{
    const Element *first = static_cast<const Element *>(logits.start) + group * GROUP;
    uint32_t bits[GROUP];
    PM_UNROLL
    for (int i = 0; i < GROUP; i++)
        bits[i] = i < logits.count - group * GROUP ? __ldg(first + i) : (Element)-1;
    if (sizeof(Element) == 4)
        return {bits[0], bits[1], bits[2], bits[3]};
    return {bits[0] | bits[1] << 16, bits[2] | bits[3] << 16, 0, 0};
}

PM_DEVICE Packed fetch_ragged(const Logits &logits, int32_t group)
{
    return pm_logit_size(logits.type) == 4 ? fetch_elements<uint32_t>(logits, group)
                                           : fetch_elements<uint16_t>(logits, group);
}

PM_DEVICE Packed fetch(const Logits &logits, int32_t group)
{
    return group < logits.whole_groups ? fetch_whole(logits.start, logits.type, group)
                                       : fetch_ragged(logits, group);
}

template <pm_logit_type TYPE> PM_DEVICE Group decode_as(const Packed &packed)
{
    const float floats[GROUP] = {pm_bits_float(packed.x), pm_bits_float(packed.y),
                                 pm_bits_float(packed.z), pm_bits_float(packed.w)};
    const uint16_t halves[GROUP] = {(uint16_t)packed.x, (uint16_t)(packed.x >> 16),
                                    (uint16_t)packed.y, (uint16_t)(packed.y >> 16)};
    const void *elements = pm_logit_size(TYPE) == 4 ? (const void *)floats : halves;
    Group group;
    PM_UNROLL
    for (int i = 0; i < GROUP; i++)
        group.logit[i] = pm_logit_at(elements, TYPE, i);
    return group;
}

PM_DEVICE Group decode(const Packed &packed, pm_logit_type type)
{
    switch (type) {
    case PM_FLOAT16: return decode_as<PM_FLOAT16>(packed);
    case PM_BFLOAT16: return decode_as<PM_BFLOAT16>(packed);
    case PM_PROBABILITIES: return decode_as<PM_PROBABILITIES>(packed);
    default: return decode_as<PM_FLOAT32>(packed);
    }
}

/* ---- Penalties, for a plan that has a tally ---- */

/* For a token whose bit is set. */
PM_DEVICE float penalize(const Plan *plan, int32_t token, float logit)
{
    uint32_t entry = plan->bits_suffice ? IN_PROMPT : *tally_entry(plan->tally, token);
    PM_ROLLED
    for (int32_t i = 0; i < plan->draft_count; i++)
        entry += plan->drafts[i] == token;
    return entry ? pm_penalize(logit, &plan->draw.sampling, entry & ~IN_PROMPT) : logit;
}

/* The tally's bits for the word that holds group `index`. */
PM_DEVICE uint32_t fetch_seen(const Plan *plan, int32_t index)
{
    const uint32_t first = index * GROUP;
    return first < (uint32_t)plan->draw.vocab_size ? plan->tally.words[first / WORD_IDS].seen : 0;
}

PM_DEVICE void apply_penalties(const Plan *plan, int32_t index, uint32_t seen, Group *group)
{
    const uint32_t first = index * GROUP;
    for (seen = (seen >> first % WORD_IDS) % (1 << GROUP); seen; seen &= seen - 1) {
        const int member = __ffs(seen) - 1;
        const float logit = penalize(plan, first + member, member_of(*group, member));
        PM_UNROLL
        for (int i = 0; i < GROUP; i++)
            group->logit[i] = i == member ? logit : group->logit[i];
    }
}

#endif
