/*
 * Stateless marking, for engines that own their history: the repeat mask, the draw and drafts.
 *
 * With PM_BACKEND_CUDA every array and the workspace are device memory, and a call is ordered on
 * `stream` without synchronising or allocating. The CPU back ends ignore `stream`. Calls that
 * have workspaces of their own may run at the same time.
 *
 * A call writes one status a row. On the CPU it returns PM_ERR_ROW if any row failed, having
 * served the others; on CUDA the return value covers only what the host can see.
 *
 * To verify drafts, write them into the history after the request's last token, and give the
 * request a row for each and one more, with the `offsets` 0, 1, 2 and so on. A row counts the first
 * `offsets[row]` drafts as output. Keep its token if the rows before it drew their drafts.
 */
#ifndef PHILOMARK_SAMPLING_H
#define PHILOMARK_SAMPLING_H

#include <philomark/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pm_config;

#define PM_MAX_VOCAB_SIZE (1 << 24)
#define PM_MAX_BATCH 65536
#define PM_MAX_LENGTH (1 << 28)
#define PM_MAX_DRAFT 64
#define PM_MAX_NGRAM 64

/** An opening ends after this many tokens, however predictable they were. */
#define PM_MAX_OPENING 256
#define PM_MAX_OPENING_NATS 32
#define PM_ADVISED_OPENING_NATS 5

/** Where the work runs. Every back end draws the same token. */
typedef int32_t pm_backend;
enum {
    PM_BACKEND_AUTO = 0, /**< The fastest CPU back end. Never CUDA, whose arrays live elsewhere. */
    PM_BACKEND_SCALAR = 1,
    PM_BACKEND_AVX2 = 2,
    PM_BACKEND_AVX512 = 3,
    PM_BACKEND_NEON = 4,
    PM_BACKEND_CUDA = 5
};

/** "auto", "scalar", "avx2", "avx512", "neon" or "cuda"; NULL past the last back end. */
PM_API const char *pm_backend_name(pm_backend backend);

/**
 * PM_OK if this build can use `backend` on this machine, or else PM_ERR_UNSUPPORTED and why. For
 * CUDA it loads a kernel on the current GPU, which creates that GPU's context.
 */
PM_API pm_status pm_backend_check(pm_backend backend, pm_error *error);

/** The back end that PM_BACKEND_AUTO stands for on this machine. */
PM_API pm_backend pm_backend_auto(void);

/** What a row of logits holds. Rows are only read, and NaN counts as minus infinity. */
typedef int32_t pm_logit_type;
enum {
    PM_FLOAT32 = 0,
    PM_FLOAT16 = 1,
    PM_BFLOAT16 = 2,
    PM_PROBABILITIES = 3 /**< float32. They need not sum to 1, and take no penalties. */
};

/** The width of the integers in an array. */
typedef int32_t pm_int_type;
enum { PM_INT32 = 0, PM_INT64 = 1 };

/** What became of one row. A row that is not PM_ROW_OK gives token 0 and commits nothing. */
typedef int32_t pm_row_status;
enum {
    PM_ROW_OK = 0,
    PM_ROW_PADDING = 1,         /**< Its request or slot is negative. This is no failure. */
    PM_ROW_NOTHING_TO_DRAW = 2, /**< Every logit is NaN or minus infinity. */
    PM_ROW_BAD_SETTING = 3,     /**< A setting, length, count, request or slot is out of range. */
    PM_ROW_BAD_TOKEN = 4,       /**< A context, history or draft holds an impossible id. */
    PM_ROW_NOT_STARTED = 5,
    PM_ROW_DUPLICATE_SLOT = 6, /**< An earlier row of this call names the same slot. */
    PM_ROW_FULL = 7,           /**< The slot holds `max_length` tokens. */
    PM_ROW_FINISHED = 8        /**< The slot has drawn a stop token or reached `max_tokens`. */
};

/** A static description of `status`; never NULL. */
PM_API const char *pm_row_status_string(pm_row_status status);

/** An engine's tokens: for each request, its prompt and then its output. It will never grow. */
typedef struct pm_history {
    const void *tokens;            /**< [requests, stride] */
    int64_t stride;                /**< In ids. No request may be longer. */
    const int32_t *prompt_lengths; /**< [requests] */
    const int32_t *total_lengths;  /**< [requests], the prompt included. */
    pm_int_type type;
    int32_t reserved; /**< 0 */
} pm_history;

/**
 * For each row, the last tokens that it generated: oldest first, padded on the left with -1.
 * It will never grow.
 */
typedef struct pm_contexts {
    const void *tokens; /**< [rows, stride]. If NULL, contexts are read from the history. */
    int64_t stride;     /**< In ids; 0 means the context width. */
    pm_int_type type;
    int32_t reserved; /**< 0 */
} pm_contexts;

/* ---- The repeat mask ---- */

typedef struct pm_mask_args {
    uint32_t struct_size;
    pm_backend backend;
    int32_t rows;
    int32_t num_requests;    /**< The length of per-request arrays; 0 means `rows`. */
    const int32_t *requests; /**< [rows], negative for padding. If NULL, row i is request i. */
    pm_history history;
    pm_contexts contexts;
    int32_t context_width;
    int32_t max_history;     /**< How many of the latest positions to search; 0 means all. */
    int32_t include_prompt;  /**< Search the prompt as well as the output. */
    int32_t skip_partial;    /**< Skip while the output is shorter than a context. */
    uint8_t *skip;           /**< Out, [rows]: 1 where the step must not be marked. */
    pm_row_status *statuses; /**< Out, [rows]; optional. */

    /** Optional. Gives the four settings from `context_width` on, which must then be 0. */
    const struct pm_config *config;
    const char *profile;    /**< The name of the config's profile. Default: the active one. */
    const int32_t *offsets; /**< [rows]; optional: the drafts before each. Needs `requests`. */
} pm_mask_args;

/** The bytes of workspace that pm_mask needs for these arguments. */
PM_API pm_status pm_mask_workspace(const pm_mask_args *args, size_t *size, pm_error *error);

/**
 * Finds the rows whose context has occurred before. `single_turn` sets neither `include_prompt`
 * nor `skip_partial`, and `all` sets both. Padding rows and failed rows give 0.
 */
PM_API pm_status pm_mask(const pm_mask_args *args, void *workspace, size_t workspace_size,
                         void *stream, pm_error *error);

/* ---- The draw ---- */

typedef struct pm_draw_args {
    uint32_t struct_size;
    pm_backend backend;
    int32_t rows;
    int32_t num_requests;    /**< The length of per-request arrays; 0 means `rows`. */
    const int32_t *requests; /**< [rows], negative for padding. If NULL, row i is request i. */

    const void *logits; /**< [rows, row_stride] */
    int64_t row_stride; /**< In elements; 0 means `vocab_size`. */
    int32_t vocab_size; /**< Columns past this are never read. */
    pm_logit_type logit_type;

    pm_contexts contexts;
    pm_history history;       /**< Needed for penalties, or to stand in for the contexts. */
    const uint8_t *skip;      /**< [rows]; optional. Rows with 1 are drawn unmarked. */
    const uint8_t *use_key_b; /**< [rows]; optional. Overrides the dual key's own routing. */

    /* For unmarked rows and for routing. A history can stand in for the positions. */
    const uint64_t *seeds; /**< [requests] */
    const void *positions; /**< [rows]: the tokens generated so far, drafts included. */
    pm_int_type position_type;
    pm_int_type token_type; /**< Of `tokens`. */

    /* [requests] each. One that is NULL is off; the config's `sampling` is not consulted. */
    const float *temperatures;
    const int32_t *top_ks;
    const float *top_ps; /**< Clamped to [0, 1]. */
    const float *min_ps;
    const float *repetition_penalties;
    const float *frequency_penalties;
    const float *presence_penalties;

    void *tokens;            /**< Out, [rows]. */
    float *probabilities;    /**< Out, [rows]; optional: each token's, after every filter. */
    pm_row_status *statuses; /**< Out, [rows]; optional. */

    const char *profile;    /**< The name of the profile to mark with. Default: the active one. */
    const int32_t *offsets; /**< [rows]; optional: the drafts before each. Needs `requests`. */
    int16_t *openings;      /**< In and out, [requests, PM_MAX_OPENING]; optional. Needs seeds. */
} pm_draw_args;

/**
 * The bytes of workspace that pm_draw needs. Only the back end and the shapes are read. For calls
 * without penalties, the size with a `history.stride` of 0 is enough.
 */
PM_API pm_status pm_draw_workspace(const pm_draw_args *args, size_t *size, pm_error *error);

/**
 * Draws one token a row, marked with the key and context width of one of the config's profiles.
 * The workspace needs no clearing, before or between calls.
 *
 * Answers have a free opening only with `openings`. It then has the profile's `opening_nats`, or
 * PM_ADVISED_OPENING_NATS if that is unset. A draw reads the entry of the position before its own,
 * and writes in its own how many eighths of a nat are left. So a draw that the engine discards
 * leaves no trace, and a request's entries need no clearing if it begins at position 0. If it
 * begins later, restore them, or zero them to end its opening. A request with several rows needs
 * `offsets`, and the rows must follow each other in that order.
 */
PM_API pm_status pm_draw(const struct pm_config *config, const pm_draw_args *args, void *workspace,
                         size_t workspace_size, void *stream, pm_error *error);

/* ---- N-gram drafts ---- */

typedef struct pm_draft_args {
    uint32_t struct_size;
    pm_backend backend; /**< Ignored by pm_sampler_draft. */
    int32_t rows;
    int32_t num_requests;    /**< 0 means `rows`. Ignored by pm_sampler_draft. */
    const int32_t *requests; /**< [rows]: requests, or a sampler's slots; negative for padding. */
    pm_history history;      /**< Ignored by pm_sampler_draft, which has its own. */

    int32_t max_ngram; /**< The longest suffix of the output to look for, from 1. */
    int32_t max_draft; /**< The width of `drafts`. */
    int32_t budget;    /**< The tokens that the next model call may take in all; 0 is no limit. */
    pm_int_type token_type;   /**< Of `drafts`. */
    const int32_t *caps;      /**< [rows]; optional: a lower `max_draft` for each row. */
    const int32_t *remaining; /**< [rows]; optional: the tokens that a row may still generate. */
    const int32_t *prefill;   /**< [rows]; optional: above 0, a row is still reading its prompt,
                                   takes that many tokens of the budget and gets no draft. */

    void *drafts;            /**< Out, [rows, max_draft]; 0 past a row's count. */
    int32_t *counts;         /**< Out, [rows]. */
    pm_row_status *statuses; /**< Out, [rows]; optional. */
} pm_draft_args;

/** The bytes of workspace that pm_draft needs for these arguments. */
PM_API pm_status pm_draft_workspace(const pm_draft_args *args, size_t *size, pm_error *error);

/**
 * Proposes, for each row, what followed the leftmost earlier occurrence of the longest suffix of
 * its output. This scans the history; on the CPU, pm_sampler_draft keeps an index instead.
 */
PM_API pm_status pm_draft(const pm_draft_args *args, void *workspace, size_t workspace_size,
                          void *stream, pm_error *error);

/*
 * Initialisers that set `struct_size` and zero the rest, as in `pm_draw_args a =
 * PM_DRAW_ARGS_INIT`.
 */
#define PM_MASK_ARGS_INIT PM_SIZED_INIT(pm_mask_args)
#define PM_DRAW_ARGS_INIT PM_SIZED_INIT(pm_draw_args)
#define PM_DRAFT_ARGS_INIT PM_SIZED_INIT(pm_draft_args)

#ifdef __cplusplus
}
#endif

#endif
