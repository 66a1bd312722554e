/*
 * Marking as the last link of an engine's own chain of samplers. The engine lists the tokens that
 * its filters left, and a chooser picks one; the engine then says which token it took.
 *
 * This is what <philomark/llama.h> is made of. A chooser serves one sequence, and one calling
 * thread at a time.
 */
#ifndef PHILOMARK_CHOOSER_H
#define PHILOMARK_CHOOSER_H

#include <philomark/sampler.h>

#ifdef __cplusplus
extern "C" {
#endif

/** When a chooser holds this many tokens, it forgets the older half. */
#define PM_CHOOSER_HISTORY 32768

typedef struct pm_chooser pm_chooser;

/** 0 chooses the default. */
typedef struct pm_chooser_options {
    uint32_t struct_size;
    /** Filters need a row, which is reserved this wide. It grows if a larger id is offered. */
    int32_t vocab_size;
    /**
     * Filters, penalties and a seed; the prompt and the limits are ignored. Default: draw from the
     * logits as they are, with a random seed.
     */
    const pm_request *request;
    const char *profile;          /**< As in pm_sampler_options. */
    int32_t default_opening_nats; /**< The same, but with no warning. */
    int32_t reserved;             /**< 0 */
} pm_chooser_options;

#define PM_CHOOSER_OPTIONS_INIT PM_SIZED_INIT(pm_chooser_options)

/** Neither the config nor the options are kept. */
PM_API pm_status pm_chooser_create(const struct pm_config *config,
                                   const pm_chooser_options *options, pm_chooser **chooser,
                                   pm_error *error);

/** Makes a chooser that goes on from here. A random seed is replaced, unless `keep_seed` is set. */
PM_API pm_status pm_chooser_clone(const pm_chooser *chooser, int keep_seed, pm_chooser **clone,
                                  pm_error *error);

/** Wipes the keys and frees the chooser. Accepts NULL. */
PM_API void pm_chooser_destroy(pm_chooser *chooser);

/** A token on offer, laid out as llama.cpp's llama_token_data. It will never grow. */
typedef struct pm_choice {
    int32_t token;     /**< A negative id, or one from PM_MAX_VOCAB_SIZE on, is never chosen. */
    float logit;       /**< -inf and NaN are never chosen. */
    float probability; /**< Out. */
} pm_choice;

/**
 * Draws from `count` distinct tokens in any order, and writes the winner's index to `*chosen`. It
 * commits nothing, so an engine may ask again, as it does when a grammar forbids the winner.
 *
 * Each `probability` becomes that token's chance of being drawn. If the request filters or
 * penalises, only the winner's is worked out, and the others are 0.
 *
 * @return PM_OK; PM_ERR_ROW if no token can be drawn; PM_ERR_MEMORY.
 */
PM_API pm_status pm_chooser_choose(pm_chooser *chooser, pm_choice *choices, size_t count,
                                   size_t *chosen, pm_error *error);

/**
 * Adds a token to the text. After a choice, it is the answer's next token. Otherwise it is prompt,
 * and ends the answer before it, so that each answer can be detected on its own. The exception is
 * an answer's token that is accepted again before the next choice: it counts once.
 */
PM_API void pm_chooser_accept(pm_chooser *chooser, int32_t token);

/** Forgets the text. A random seed is replaced. */
PM_API void pm_chooser_reset(pm_chooser *chooser);

#ifdef __cplusplus
}
#endif

#endif
