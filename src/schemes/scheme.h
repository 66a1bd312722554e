/*
 * A scheme: all that the config and the detector know of one kind of watermark. Its functions take
 * a whole text or window, so the choice of scheme costs nothing for each token.
 */
#ifndef PM_SCHEMES_SCHEME_H
#define PM_SCHEMES_SCHEME_H

#include "base/setting.h"
#include "schemes/mark.h"

#include <philomark/status.h>

/* A text as a scheme sees it. The arrays by position have PM_WORDS_SLACK places to spare. */
typedef struct pm_keyed_tokens {
    size_t n_tokens;
    const int32_t *padded; /* an empty context, then the ids */
    uint32_t *hashes;      /* by position */
    uint32_t *words;       /* `words_per_token` arrays by position: see pm_keyed_words */
    size_t words_room;     /* the length of each */

    size_t n_scored;
    const uint32_t *positions; /* those that count, in ascending order */
} pm_keyed_tokens;

static inline uint32_t *pm_keyed_words(const pm_keyed_tokens *text, size_t which)
{
    return text->words + which * text->words_room;
}

/* What must occur again for a position to be a repeat, which is not scored. */
typedef enum pm_repeat_unit {
    PM_SAME_CONTEXT,
    PM_SAME_CONTEXT_AND_TOKEN,
    PM_SAME_HASH /* the scheme sees no more of a context than its entry in `hashes` */
} pm_repeat_unit;

/* What to expect of one token's score, which is never negative. */
typedef struct pm_score_model {
    double mean, variance; /* without a mark */
    double weak, strong;   /* the means in a passage that is thinly marked, and well marked */
} pm_score_model;

/* For a score s, the log of a likelihood ratio is slope * s - offset. Both are finite. */
typedef struct pm_likelihood {
    double slope, offset;
} pm_likelihood;

/* The keys that a scheme takes. */
typedef enum pm_key_form {
    PM_PRF_KEY,    /* one for the keyed function that `prf` names: raw, or made from a secret */
    PM_HEX_KEYS,   /* a raw key and perhaps a key B, in hex, since the tool that marks reads hex */
    PM_LISTED_KEYS /* a list of signed keys */
} pm_key_form;

typedef struct pm_scheme {
    const char *name;           /* the value of `algorithm` */
    const pm_setting *settings; /* its rows, for members of pm_scheme_settings */
    bool can_mark;              /* false if we only detect it */
    pm_key_form key_form;
    bool shortens_key; /* so few of its bits take effect that they could all be tried */

    /* The bytes that `prepare` needs in the mark's `derived`. NULL if it needs none. */
    size_t (*derived_size)(const pm_mark *mark);
    /* Completes a mark that holds the keys and settings as given. It must serve every width. */
    pm_status (*prepare)(pm_mark *mark, pm_error *error);

    /* Which positions count. */
    pm_repeat_unit repeat_unit;
    bool needs_whole_context; /* the first `context_width` tokens are not scored */
    size_t max_scored;        /* an answer bears the mark in no more positions; 0 is no limit */

    /* Fills `words`, and `hashes` with a keyed hash of each position's repeat unit. */
    size_t words_per_token;
    void (*apply_key)(const pm_mark *mark, const pm_keyed_tokens *text);

    /* The score of each position that counts, and the sum of those. */
    void (*score_each)(const pm_mark *mark, const pm_keyed_tokens *text, double *scores);
    double (*score_sum)(const pm_mark *mark, const pm_keyed_tokens *text);
    /* The sum of their mean g-values, which SynthID's own tools report. NULL if it has none. */
    double (*mean_g_sum)(const pm_mark *mark, const pm_keyed_tokens *text);

    /*
     * The log of the chance that, without a mark, the weighted scores of n tokens add up to `score`
     * or more. `weights` are above 0, or NULL for ones. A scheme that takes no weights answers them
     * with NaN, and detection then fails.
     */
    double (*log_tail)(const pm_mark *mark, size_t n, const double *weights, double score);

    /* The rest guides the search for passages. Every p-value still comes from `log_tail`. */
    pm_score_model (*score_model)(const pm_mark *mark);
    /*
     * A quick lower bound on `log_tail`, for a sum above its mean. One too high loses passages.
     * With NULL, the search takes the true tail of every window that it considers.
     */
    double (*log_tail_floor)(double mean, double variance, double score);
    /* Of a mark under which scores have the mean `strength`, against no mark. */
    pm_likelihood (*likelihood)(const pm_mark *mark, double strength);
} pm_scheme;

const pm_scheme *pm_gumbel_scheme(void);
const pm_scheme *pm_dual_key_scheme(void);
const pm_scheme *pm_sglang_gumbel_scheme(void);
const pm_scheme *pm_synthid_table_scheme(void);
const pm_scheme *pm_synthid_hashed_scheme(void);

/* Each scheme in turn, and then NULL. The first is the default. */
const pm_scheme *pm_scheme_at(size_t index);

#endif
