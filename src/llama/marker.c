/*
 * Mirostat and adaptive-p reshape the candidates by a level, draw, and move the level by what they
 * drew. The level has to follow our token, not theirs. So it is kept here, and each step borrows
 * llama.cpp's own sampler, newly made at that level, only to reshape the candidates.
 */
#include "llama/marker.h"

#include "base/array.h"
#include "base/error.h"

#include <math.h>

/* A replayed draft may differ in a token, by rounding. This many are no accident. */
enum { MOST_OVERRULED = 8 };

/* An answer that has not gathered an opening's nats in this many tokens is as good as greedy. */
enum { WATCHED_TOKENS = 64 };

typedef struct marker {
    pm_llama_host host;
    pm_llama_draw draw;
    pm_chooser *chooser;

    float level;            /* mirostat's mu, or adaptive-p's running mean of probabilities */
    float probability;      /* of `chosen`, before adaptive-p changed the logits */
    PM_ARRAY(float) logits; /* from before that change */

    int32_t chosen;    /* and not yet accepted; or -1 */
    float chosen_nats; /* how unlikely its draw was */
    bool has_text, has_prompt;
    int overruled, watched;
    float watched_nats;
} marker;

static float clamp(float value, float low, float high)
{
    return PM_MIN(PM_MAX(value, low), high);
}

/* ---- The level ---- */

/* Mirostat starts from a mu of twice its tau. With no decay, adaptive-p aims at its target. */
static pm_llama_sampler *borrow_at_level(const marker *self)
{
    const pm_llama_library *llama = &self->host.library;
    const pm_llama_draw *draw = &self->draw;
    if (draw->kind == PM_LLAMA_MIROSTAT)
        return llama->init_mirostat(draw->vocab_size, 0, self->level / 2, 0, draw->m);
    if (draw->kind == PM_LLAMA_MIROSTAT_V2)
        return llama->init_mirostat_v2(0, self->level / 2, 0);
    return llama->init_adaptive_p(clamp(2 * clamp(draw->target, 0, 1) - self->level, 0, 1), 0, 0);
}

static pm_status reshape(marker *self, pm_llama_candidates *candidates, pm_error *error)
{
    if (self->draw.kind == PM_LLAMA_ADAPTIVE_P) {
        PM_TRY(pm_allocated(PM_GROW(self->logits, candidates->size), error));
        self->logits.count = candidates->size;
        for (size_t i = 0; i < candidates->size; i++)
            self->logits.items[i] = candidates->data[i].logit;
    }
    pm_llama_sampler *borrowed = borrow_at_level(self);
    borrowed->methods->apply(borrowed, candidates);
    self->host.library.free(borrowed);
    return PM_OK;
}

static float softmax_at(const float *logits, size_t count, size_t index)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += exp((double)logits[i] - logits[index]);
    return (float)(1 / total);
}

/* As in llama.cpp, mirostat learns from each draw, and adaptive-p from each accepted one. */
static void learn_from_draw(marker *self, const pm_llama_candidates *candidates, size_t chosen)
{
    const pm_llama_draw *draw = &self->draw;
    if (draw->kind == PM_LLAMA_ADAPTIVE_P)
        self->probability = softmax_at(self->logits.items, self->logits.count, chosen);
    else
        self->level -= draw->rate * (-log2f(candidates->data[chosen].probability) - draw->target);
}

static void learn_from_accepted(marker *self)
{
    const float decay = clamp(self->draw.rate, 0, 0.99f);
    if (self->draw.kind == PM_LLAMA_ADAPTIVE_P)
        self->level = decay * self->level + (1 - decay) * self->probability;
}

/* ---- Text that is left unmarked ---- */

/* Any filter can be set so tight that it leaves one token, so this judges by the outcome. */
static void watch_choice(marker *self)
{
    if (self->watched == WATCHED_TOKENS)
        return;
    self->watched_nats += self->chosen_nats;
    if (++self->watched == WATCHED_TOKENS && self->watched_nats < PM_ADVISED_OPENING_NATS)
        self->host.warn("an answer has had almost no choice between tokens, so it is unmarked so "
                        "far: its filters or temperature are too tight, or the model is reciting");
}

/* A drafter overrules its sampler as a matter of course, but is never given a prompt. */
static void watch_overruling(marker *self)
{
    if (self->has_prompt && ++self->overruled == MOST_OVERRULED)
        self->host.warn(
            "the program takes other tokens than its sampler draws, so they are unmarked");
}

/* ---- The methods ---- */

static const char *marker_name(const pm_llama_sampler *sampler)
{
    static const char *const names[] = {"philomark", "philomark-mirostat", "philomark-mirostat-v2",
                                        "philomark-adaptive-p"};
    return names[((const marker *)sampler->state)->draw.kind];
}

/* It has no way to fail, so it then selects the first candidate. */
static void marker_apply(pm_llama_sampler *sampler, pm_llama_candidates *candidates)
{
    marker *self = sampler->state;
    const bool has_level = self->draw.kind != PM_LLAMA_DIST && candidates->size > 0;
    size_t chosen = 0;
    pm_status status = has_level ? reshape(self, candidates, NULL) : PM_OK;
    if (status == PM_OK)
        status =
            pm_chooser_choose(self->chooser, candidates->data, candidates->size, &chosen, NULL);
    if (status == PM_OK && has_level)
        learn_from_draw(self, candidates, chosen);
    if (status != PM_OK && status != PM_ERR_ROW)
        self->host.warn("a draw failed for want of memory or of random bytes, so text is unmarked");

    candidates->selected = candidates->size > 0 ? (int64_t)chosen : -1;
    self->chosen = status == PM_OK ? candidates->data[chosen].token : -1;
    self->chosen_nats = status == PM_OK ? -logf(candidates->data[chosen].probability) : 0;
    self->has_text = true;
}

static void marker_accept(pm_llama_sampler *sampler, int32_t token)
{
    marker *self = sampler->state;
    pm_chooser_accept(self->chooser, token);
    self->has_prompt |= !self->has_text;
    if (self->chosen >= 0 && token == self->chosen) {
        learn_from_accepted(self);
        watch_choice(self);
    } else if (self->chosen >= 0) {
        watch_overruling(self);
    }
    self->chosen = -1;
}

static void marker_reset(pm_llama_sampler *sampler)
{
    marker *self = sampler->state;
    pm_chooser_reset(self->chooser);
    self->level =
        self->draw.kind == PM_LLAMA_ADAPTIVE_P ? self->draw.target : 2 * self->draw.target;
    self->chosen = -1;
    self->has_text = self->has_prompt = false;
    self->overruled = self->watched = 0;
    self->watched_nats = 0;
}

/* A server goes back to a clone to draw the same tokens again, so the seed is kept. */
static pm_llama_sampler *marker_clone(const pm_llama_sampler *sampler)
{
    const marker *self = sampler->state;
    marker *clone = malloc(sizeof *clone);
    if (!clone)
        return NULL;
    *clone = *self;
    memset(&clone->logits, 0, sizeof clone->logits);
    if (pm_chooser_clone(self->chooser, true, &clone->chooser, NULL) != PM_OK) {
        free(clone);
        return NULL;
    }
    return self->host.library.init(sampler->methods, clone);
}

static void marker_free(pm_llama_sampler *sampler)
{
    marker *self = sampler->state;
    pm_chooser_destroy(self->chooser);
    free(self->logits.items);
    free(self);
}

pm_status pm_llama_marker_create(const pm_config *config, const pm_llama_host *host,
                                 const pm_llama_draw *draw, pm_llama_sampler **sampler,
                                 pm_error *error)
{
    static const pm_llama_methods methods = {.name = marker_name,
                                             .accept = marker_accept,
                                             .apply = marker_apply,
                                             .reset = marker_reset,
                                             .clone = marker_clone,
                                             .free = marker_free};
    if (draw->kind == PM_LLAMA_ADAPTIVE_P && !host->library.init_adaptive_p)
        return PM_FAIL(error, PM_ERR_UNSUPPORTED, "this libllama has no adaptive-p");

    const uint64_t seed = draw->seed;
    const pm_request as_offered = {.struct_size = sizeof as_offered,
                                   .temperature = 1,
                                   .top_p = 1,
                                   .repetition_penalty = 1,
                                   .watermark = 1,
                                   .seed = seed == PM_LLAMA_RANDOM_SEED ? NULL : &seed};
    pm_chooser_options options = PM_CHOOSER_OPTIONS_INIT;
    options.request = &as_offered;
    options.default_opening_nats = PM_ADVISED_OPENING_NATS;
    pm_chooser *chooser;
    PM_TRY(pm_chooser_create(config, &options, &chooser, error));

    marker *self = malloc(sizeof *self);
    if (!self) {
        pm_chooser_destroy(chooser);
        return pm_fail_memory(error);
    }
    *self = (marker){.host = *host, .draw = *draw, .chooser = chooser};
    if (draw->kind == PM_LLAMA_ADAPTIVE_P && draw->target < 0) /* which turns it off */
        self->draw.kind = PM_LLAMA_DIST;
    *sampler = host->library.init(&methods, self);
    marker_reset(*sampler);
    return PM_OK;
}
