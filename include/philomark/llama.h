/*
 * A llama_sampler that marks. It goes last in a chain, in place of llama_sampler_init_dist.
 *
 * The work is done by a pm_chooser. This header only ties one to your own llama.h, whose structs
 * change between builds, so that libphilomark need not link llama.cpp.
 */
#ifndef PHILOMARK_LLAMA_H
#define PHILOMARK_LLAMA_H

#include <philomark/philomark.h>

#include <llama.h>

/* Programs have come to count on these. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PM_LLAMA_HISTORY PM_CHOOSER_HISTORY

/**
 * Makes the sampler, which the chain will free; or returns NULL and says why. pm_chooser_accept
 * tells how it finds the answers among the tokens that it accepts.
 *
 * @param request  NULL draws from the candidates just as the chain left them. A request brings
 *                 philomark's own, faster filters, for a chain that has none; its prompt and its
 *                 limits are ignored.
 */
static inline struct llama_sampler *pm_llama_sampler_init(const pm_config *config,
                                                          int32_t vocab_size,
                                                          const pm_request *request,
                                                          pm_error *error);

/* ---- Nothing below is part of the API. ---- */

typedef char pm_llama_token_data_is_a_pm_choice[sizeof(llama_token_data) == sizeof(pm_choice) &&
                                                        offsetof(llama_token_data, logit) ==
                                                            offsetof(pm_choice, logit) &&
                                                        offsetof(llama_token_data, p) ==
                                                            offsetof(pm_choice, probability)
                                                    ? 1
                                                    : -1];

static inline const char *pm_llama_name(const struct llama_sampler *sampler)
{
    (void)sampler;
    return "philomark";
}

static inline void pm_llama_accept(struct llama_sampler *sampler, llama_token token)
{
    pm_chooser_accept((pm_chooser *)sampler->ctx, token);
}

/* `apply` cannot fail, so with nothing to draw from it selects the first candidate. */
static inline void pm_llama_apply(struct llama_sampler *sampler, llama_token_data_array *candidates)
{
    size_t chosen = 0;
    pm_chooser_choose((pm_chooser *)sampler->ctx, (pm_choice *)candidates->data, candidates->size,
                      &chosen, NULL);
    candidates->selected = candidates->size > 0 ? (int64_t)chosen : -1;
}

static inline void pm_llama_reset(struct llama_sampler *sampler)
{
    pm_chooser_reset((pm_chooser *)sampler->ctx);
}

static inline struct llama_sampler *pm_llama_clone(const struct llama_sampler *sampler)
{
    pm_chooser *clone;
    if (pm_chooser_clone((const pm_chooser *)sampler->ctx, 0, &clone, NULL) != PM_OK)
        return NULL;
    return llama_sampler_init(sampler->iface, clone);
}

static inline void pm_llama_free(struct llama_sampler *sampler)
{
    pm_chooser_destroy((pm_chooser *)sampler->ctx);
}

static inline struct llama_sampler *pm_llama_sampler_init(const pm_config *config,
                                                          int32_t vocab_size,
                                                          const pm_request *request,
                                                          pm_error *error)
{
    /* llama.cpp tells a sampler's type by the address of this table. Later methods stay NULL. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
    static struct llama_sampler_i methods = {pm_llama_name,  pm_llama_accept, pm_llama_apply,
                                             pm_llama_reset, pm_llama_clone,  pm_llama_free};
#pragma GCC diagnostic pop

    pm_chooser *chooser;
    pm_chooser_options options = PM_CHOOSER_OPTIONS_INIT;
    options.vocab_size = vocab_size;
    options.request = request;
    if (pm_chooser_create(config, &options, &chooser, error) != PM_OK)
        return NULL;
    return llama_sampler_init(&methods, chooser);
}

#endif
