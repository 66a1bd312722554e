/*
 * Stateful marking: a sampler keeps each request's history in a slot and turns logits into tokens.
 *
 * With `opening_nats` in the config, an answer has a free opening: it is drawn unmarked, from the
 * request's seed, until the chosen tokens' -ln(probability) sums to that many nats.
 *
 * All memory is reserved at creation. A sampler serves one calling thread at a time.
 *
 * With PM_BACKEND_CUDA, the arrays in the argument structs of step, verify and draft are device
 * memory, and those calls can be captured in a graph. All other pointers are host memory. Every
 * call is ordered on the sampler's stream; only history, counts and check synchronise. Faults that
 * only the device can see, such as a full slot, come from pm_sampler_check.
 */
#ifndef PHILOMARK_SAMPLER_H
#define PHILOMARK_SAMPLER_H

#include <philomark/sampling.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PM_MAX_STOP_TOKENS 32
#define PM_MAX_THREADS 256

typedef struct pm_sampler pm_sampler;

/** Only `vocab_size` is required; 0 chooses the default. */
typedef struct pm_sampler_options {
    uint32_t struct_size;
    pm_backend backend;       /**< With CUDA, the device that is current at creation. */
    int32_t vocab_size;       /**< The width of a row of logits. */
    int32_t num_valid_tokens; /**< Ids from here on are padding, never drawn. Default: none are. */
    int32_t max_batch;        /**< The slots, and the most rows in a call. Default 8. */
    int32_t max_length;       /**< A slot's tokens, the prompt included. Default 32,768. */
    int32_t max_draft;        /**< The widest draft that will be verified. Default 16. */
    int32_t threads;          /**< CPU threads that share a call's rows. Default 1. */
    pm_warning_fn warn;       /**< Optional. Each kind of warning comes once a sampler. */
    void *warn_user;

    const char *profile; /**< The name of the profile to mark with. Default: the active one. */
    /** The opening, where the profile leaves `opening_nats` unset. Default: none, and a warning. */
    int32_t default_opening_nats;
    int32_t reserved; /**< 0 */
} pm_sampler_options;

#define PM_SAMPLER_OPTIONS_INIT PM_SIZED_INIT(pm_sampler_options)

/** The bytes that a sampler reserves: host memory, or device memory with CUDA. */
PM_API pm_status pm_sampler_size(const pm_sampler_options *options, size_t *size, pm_error *error);

/**
 * Creates a sampler that marks with one of the config's profiles. The config is not kept. With
 * CUDA, creating and destroying wait for the GPU, and spoil a graph capture that is under way.
 */
PM_API pm_status pm_sampler_create(const struct pm_config *config,
                                   const pm_sampler_options *options, pm_sampler **sampler,
                                   pm_error *error);

/**
 * Makes a sampler with the same options and a copy of every slot. The copies get random seeds,
 * unless `keep_seeds` is set. CPU only.
 */
PM_API pm_status pm_sampler_clone(const pm_sampler *sampler, int keep_seeds, pm_sampler **clone,
                                  pm_error *error);

/** Wipes the keys and frees the sampler. Accepts NULL. */
PM_API void pm_sampler_destroy(pm_sampler *sampler);

/** The back end in use; never PM_BACKEND_AUTO. */
PM_API pm_backend pm_sampler_backend(const pm_sampler *sampler);

/** Sets the cudaStream_t of later calls. The caller orders it after the previous one. */
PM_API void pm_sampler_set_stream(pm_sampler *sampler, void *stream);

/* ---- Slots ---- */

/** In a request: use the value under `sampling` in the config. */
#define PM_FROM_CONFIG (-0x40000000)

typedef struct pm_request {
    uint32_t struct_size;
    float temperature; /**< Below 1e-5 is greedy, which cannot be marked. */
    int32_t top_k;     /**< 0 and -1 are off; 1 is greedy. */
    float top_p;       /**< 1 is off; 0 is greedy. */
    float min_p;       /**< 0 is off. */
    float repetition_penalty;
    float frequency_penalty;
    float presence_penalty;
    int32_t watermark;    /**< 0 opts out: ordinary sampling. */
    int32_t max_tokens;   /**< The most tokens after the prompt; 0 is no limit. */
    const uint64_t *seed; /**< For unmarked steps and routing. If NULL, a random one. */
    const int32_t *prompt;
    size_t prompt_length;
    const int32_t *stop_tokens;
    size_t num_stop_tokens;
} pm_request;

#define PM_REQUEST_INIT                                                                            \
    {                                                                                              \
        sizeof(pm_request), PM_FROM_CONFIG, PM_FROM_CONFIG, PM_FROM_CONFIG, PM_FROM_CONFIG,        \
            PM_FROM_CONFIG, PM_FROM_CONFIG, PM_FROM_CONFIG, 1, 0, NULL, NULL, 0, NULL, 0           \
    }

/** Claims or resets a slot. `request` is copied, and NULL means PM_REQUEST_INIT. */
PM_API pm_status pm_sampler_start(pm_sampler *sampler, int32_t slot, const pm_request *request,
                                  pm_error *error);

/** Replaces a started slot's settings and limits. Its history, seed and opening stay. */
PM_API pm_status pm_sampler_update(pm_sampler *sampler, int32_t slot, const pm_request *request,
                                   pm_error *error);

/**
 * Commits tokens that the caller chose: all of them, or on failure none. They never stop a slot.
 * They add no nats to its opening. The exception is the last token that was drawn in that place and
 * rolled back: it adds what it added then, if no token before it has been drawn or changed since.
 */
PM_API pm_status pm_sampler_append(pm_sampler *sampler, int32_t slot, const int32_t *tokens,
                                   size_t count, pm_error *error);

/** Makes `target` a copy of `source` with another seed: `*seed`, or a random one if NULL. */
PM_API pm_status pm_sampler_fork(pm_sampler *sampler, int32_t source, int32_t target,
                                 const uint64_t *seed, pm_error *error);

/** Takes back the last `count` tokens, as if they had never been. The prompt cannot go. */
PM_API pm_status pm_sampler_rollback(pm_sampler *sampler, int32_t slot, size_t count,
                                     pm_error *error);

/** Returns a slot to the not-started state. */
PM_API pm_status pm_sampler_release(pm_sampler *sampler, int32_t slot, pm_error *error);

/** Copies up to `capacity` of the tokens after the prompt. `*length` is how many there are. */
PM_API pm_status pm_sampler_history(pm_sampler *sampler, int32_t slot, int32_t *tokens,
                                    size_t capacity, size_t *length, pm_error *error);

typedef struct pm_counts {
    uint32_t struct_size;
    int32_t prompt_length;
    int32_t length; /**< The tokens after the prompt: the sum of the next four. */
    int32_t marked;
    int32_t repeated; /**< Drawn unmarked because the context had occurred before. */
    int32_t unmarked; /**< The opening, greedy, opted out, or the first tokens under `all`. */
    int32_t forced;   /**< Appended. */
    int32_t finished; /**< 1 after a stop token or `max_tokens`. */
} pm_counts;

#define PM_COUNTS_INIT PM_SIZED_INIT(pm_counts)

PM_API pm_status pm_sampler_counts(pm_sampler *sampler, int32_t slot, pm_counts *counts,
                                   pm_error *error);

/* ---- Generating ---- */

/** Draws and commits one slot's next token from `vocab_size` float32 logits. CPU only. */
PM_API pm_status pm_sampler_next(pm_sampler *sampler, int32_t slot, const float *logits,
                                 int32_t *token, pm_error *error);

/**
 * A batch of steps. A plain step leaves `max_draft`, `drafts` and `draft_counts` at 0, so that
 * each row has one position. With drafts, a row has `max_draft + 1` positions, of which the first
 * `draft_counts[row] + 1` are read.
 */
typedef struct pm_step_args {
    uint32_t struct_size;
    int32_t rows;
    const int32_t *slots; /**< [rows], negative for padding. If NULL, row i is slot i. */
    const void *logits;   /**< [rows, positions, vocab_size] */
    int64_t row_stride;   /**< In elements; 0 means positions * position_stride. */
    pm_logit_type logit_type;
    pm_int_type token_type; /**< Of `tokens` and `drafts`. */

    int32_t max_draft;
    int32_t reserved;            /**< 0 */
    int64_t position_stride;     /**< In elements; 0 means `vocab_size`. */
    const void *drafts;          /**< [rows, max_draft], from any drafter. */
    const int32_t *draft_counts; /**< [rows]. If NULL, every row has `max_draft`. */

    void *tokens;            /**< Out, [rows, positions]: those committed, then 0. */
    int32_t *counts;         /**< Out, [rows]: how many were committed. Optional in a plain step. */
    float *probabilities;    /**< Out, [rows, positions]; optional: after every filter. */
    uint8_t *finished;       /**< Out, [rows]; optional: 1 if the row's slot is now finished. */
    pm_row_status *statuses; /**< Out, [rows]; optional. */
} pm_step_args;

#define PM_STEP_ARGS_INIT PM_SIZED_INIT(pm_step_args)

/**
 * Draws and commits one token a row. On the CPU it returns PM_ERR_ROW if any row failed; such a
 * row commits nothing, and the others are served.
 */
PM_API pm_status pm_sampler_step(pm_sampler *sampler, const pm_step_args *args, pm_error *error);

/**
 * Steps each row for as long as its tokens agree with its drafts: it commits the drafts that are
 * right and one token more, stopping early if the slot finishes or fills. The output is that of
 * plain steps, token for token. Failures are as in pm_sampler_step.
 */
PM_API pm_status pm_sampler_verify(pm_sampler *sampler, const pm_step_args *args, pm_error *error);

/**
 * As pm_draft, on the slots named by `args->requests`. It commits nothing. A slot's own limits
 * shorten its draft, and a finished or full slot gets none and takes none of the budget.
 */
PM_API pm_status pm_sampler_draft(pm_sampler *sampler, const pm_draft_args *args, pm_error *error);

/**
 * With CUDA, waits for the stream and reports a failure since the last check, if there was one.
 * On the CPU, where each call has already reported its own, it returns PM_OK.
 */
PM_API pm_status pm_sampler_check(pm_sampler *sampler, pm_error *error);

#ifdef __cplusplus
}
#endif

#endif
