/*
 * A llama_sampler that marks. It goes last in a chain, in place of llama_sampler_init_dist.
 *
 * It is all in this header, so that it is compiled against your own llama.h, whose structs change
 * between builds, and so that libphilomark need not link llama.cpp.
 */
#ifndef PHILOMARK_LLAMA_H
#define PHILOMARK_LLAMA_H

#include <philomark/philomark.h>

#include <llama.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/**
 * Makes the sampler, which the chain will free; or returns NULL and says why.
 *
 * A token that is accepted without having been sampled is taken as prompt, and if an answer came
 * before it, as the start of a new turn. So each answer can be detected on its own.
 *
 * @param config   Must outlive the sampler and its clones.
 * @param request  NULL draws from the candidates just as the chain left them. A request brings
 *                 philomark's own, faster filters, for a chain that has none; its prompt and its
 *                 limits are ignored.
 */
static inline struct llama_sampler *pm_llama_sampler_init(const pm_config *config,
                                                          int32_t vocab_size,
                                                          const pm_request *request,
                                                          pm_error *error);

/* ---- Nothing below is part of the API. ---- */

/* When this many tokens are held, the older half is forgotten. */
#define PM_LLAMA_HISTORY 32768

/* llama.cpp changes the history only in `accept`, so `tokens` is the truth and the slot follows. */
typedef struct pm_llama_state {
    pm_request request;
    uint64_t seed;
    bool has_seed;
    uint64_t restarts; /* keep one turn's unmarked draws apart from the last one's */
    bool sampled;      /* since the last accepted token */
    size_t prompt_length, length;
    int32_t tokens[PM_LLAMA_HISTORY];
} pm_llama_state;

typedef struct pm_llama {
    struct llama_sampler_i methods;
    const pm_config *config;
    int32_t vocab_size;
    pm_sampler *sampler;
    bool slot_is_current;
    float *row; /* all -inf between calls */
    pm_llama_state state;
} pm_llama;

static inline pm_status pm_llama_restart(pm_llama *self, pm_error *error)
{
    const pm_llama_state *state = &self->state;
    const uint64_t seed = state->seed + state->restarts * 0x9E3779B97F4A7C15u;
    pm_request request = state->request;
    request.seed = state->has_seed ? &seed : NULL;
    request.prompt = state->tokens;
    request.prompt_length = state->prompt_length;
    pm_status status = pm_sampler_start(self->sampler, 0, &request, error);
    if (status == PM_OK)
        status = pm_sampler_append(self->sampler, 0, state->tokens + state->prompt_length,
                                   state->length - state->prompt_length, error);
    self->slot_is_current = status == PM_OK;
    return status;
}

static inline const char *pm_llama_name(const struct llama_sampler *sampler)
{
    (void)sampler;
    return "philomark";
}

static inline bool pm_llama_knows(const pm_llama *self, llama_token token)
{
    return token >= 0 && token < self->vocab_size;
}

static inline void pm_llama_accept(struct llama_sampler *sampler, llama_token token)
{
    pm_llama *self = (pm_llama *)sampler->ctx;
    pm_llama_state *state = &self->state;
    if (!pm_llama_knows(self, token))
        return;

    state->tokens[state->length++] = token;
    if (state->sampled) {
        self->slot_is_current =
            self->slot_is_current && pm_sampler_append(self->sampler, 0, &token, 1, NULL) == PM_OK;
    } else {
        state->restarts += state->prompt_length + 1 < state->length;
        state->prompt_length = state->length;
        self->slot_is_current = false;
    }
    state->sampled = false;

    if (state->length == PM_LLAMA_HISTORY) {
        const size_t half = PM_LLAMA_HISTORY / 2;
        memcpy(state->tokens, state->tokens + half, half * sizeof *state->tokens);
        state->prompt_length = state->prompt_length > half ? state->prompt_length - half : 0;
        state->length = half;
        state->restarts++;
        self->slot_is_current = false;
    }
}

/* `apply` cannot fail, so with nothing to draw from it selects the first candidate. */
static inline void pm_llama_apply(struct llama_sampler *sampler, llama_token_data_array *candidates)
{
    pm_llama *self = (pm_llama *)sampler->ctx;
    const llama_token_data *data = candidates->data;
    for (size_t i = 0; i < candidates->size; i++)
        if (pm_llama_knows(self, data[i].id))
            self->row[data[i].id] = data[i].logit;

    int32_t token = -1;
    if ((self->slot_is_current || pm_llama_restart(self, NULL) == PM_OK) &&
        pm_sampler_next(self->sampler, 0, self->row, &token, NULL) == PM_OK)
        pm_sampler_rollback(self->sampler, 0, 1, NULL);
    else
        token = -1;
    self->state.sampled = true;

    size_t selected = 0;
    for (size_t i = 0; i < candidates->size; i++) {
        if (!pm_llama_knows(self, data[i].id))
            continue;
        self->row[data[i].id] = -INFINITY;
        if (data[i].id == token)
            selected = i;
    }
    candidates->selected = candidates->size > 0 ? (int64_t)selected : -1;
}

static inline void pm_llama_reset(struct llama_sampler *sampler)
{
    pm_llama *self = (pm_llama *)sampler->ctx;
    self->state.restarts = self->state.prompt_length = self->state.length = 0;
    self->state.sampled = self->slot_is_current = false;
}

static inline struct llama_sampler *pm_llama_clone(const struct llama_sampler *sampler)
{
    const pm_llama *self = (const pm_llama *)sampler->ctx;
    struct llama_sampler *clone =
        pm_llama_sampler_init(self->config, self->vocab_size, &self->state.request, NULL);
    if (clone) {
        ((pm_llama *)clone->ctx)->state = self->state;
        ((pm_llama *)clone->ctx)->slot_is_current = false;
    }
    return clone;
}

static inline void pm_llama_destroy(pm_llama *self)
{
    pm_sampler_destroy(self->sampler);
    free(self);
}

static inline void pm_llama_free(struct llama_sampler *sampler)
{
    pm_llama_destroy((pm_llama *)sampler->ctx);
}

static inline void pm_llama_keep_request(pm_llama_state *state, const pm_request *request)
{
    const pm_request neutral = {sizeof neutral, 1, 0, 1, 0, 1, 0, 0, 1, 0, NULL, NULL, 0, NULL, 0};
    state->request = request ? *request : neutral;
    state->has_seed = state->request.seed != NULL;
    state->seed = state->has_seed ? *state->request.seed : 0;
    state->request.seed = NULL;
    state->request.max_tokens = 0;
    state->request.num_stop_tokens = 0;
}

static inline struct llama_sampler *pm_llama_sampler_init(const pm_config *config,
                                                          int32_t vocab_size,
                                                          const pm_request *request,
                                                          pm_error *error)
{
    pm_sampler *marker;
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.vocab_size = vocab_size;
    options.max_batch = 1;
    options.max_length = PM_LLAMA_HISTORY;
    if (pm_sampler_create(config, &options, &marker, error) != PM_OK)
        return NULL;

    pm_llama *self = (pm_llama *)calloc(1, sizeof *self + (size_t)vocab_size * sizeof(float));
    if (!self) {
        pm_sampler_destroy(marker);
        if (error)
            snprintf(error->message, sizeof error->message, "out of memory for the llama_sampler");
        return NULL;
    }
    self->methods.name = pm_llama_name;
    self->methods.accept = pm_llama_accept;
    self->methods.apply = pm_llama_apply;
    self->methods.reset = pm_llama_reset;
    self->methods.clone = pm_llama_clone;
    self->methods.free = pm_llama_free;
    self->config = config;
    self->vocab_size = vocab_size;
    self->sampler = marker;
    self->row = (float *)(self + 1);
    for (int32_t token = 0; token < vocab_size; token++)
        self->row[token] = -INFINITY;

    pm_llama_keep_request(&self->state, request);
    if (pm_llama_restart(self, error) != PM_OK) {
        pm_llama_destroy(self);
        return NULL;
    }
    return llama_sampler_init(&self->methods, self);
}

#endif
