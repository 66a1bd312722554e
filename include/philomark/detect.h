/* Detection on token ids: verdicts, passages, groups and calibration. For text, see text.h. */
#ifndef PHILOMARK_DETECT_H
#define PHILOMARK_DETECT_H

#include <philomark/config.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Scores texts against every profile of a config. It serves one thread at a time. */
typedef struct pm_detector pm_detector;

/**
 * Keeps what it needs of `config`, which may then be destroyed, and loads the exclusions.
 * These must have been learned at the profile's width and, where both name one, with the same
 * tokenizer file; only that check reads the tokenizer.
 *
 * @return PM_OK; PM_ERR_IO or PM_ERR_FORMAT for exclusions that are missing, damaged or foreign;
 *         PM_ERR_CONFIG for exclusions of another width or tokenizer.
 */
PM_API pm_status pm_detector_create(const pm_config *config, pm_detector **detector,
                                    pm_error *error);

/**
 * Makes a detector for another thread. It shares the keys and exclusions, so it is cheap.
 * `detector` may be in use meanwhile, and the two may be destroyed in either order.
 */
PM_API pm_status pm_detector_clone(const pm_detector *detector, pm_detector **clone,
                                   pm_error *error);

/** Accepts NULL. */
PM_API void pm_detector_destroy(pm_detector *detector);

/** The values are permanent. No verdict says that a person wrote the text. */
typedef int32_t pm_verdict;
enum {
    PM_NOT_DETECTED = 0,
    PM_WATERMARKED = 1, /**< p_value is at most p_value_threshold. */
    PM_TOO_SHORT = 2    /**< Not flagged, and fewer than min_scored_tokens were scored. */
};

/** "not_detected", "watermarked" or "too_short"; never NULL. */
PM_API const char *pm_verdict_string(pm_verdict verdict);

/** A marked passage. An array element: it will never grow. */
typedef struct pm_span {
    size_t token_start; /**< An index into the ids as given, before any were stripped. */
    size_t token_end;   /**< Exclusive. */
    double log10_p;     /**< Corrected for every window and profile that was tried. */
} pm_span;

/** A result. With a key ring the figures are the best profile's, and p is corrected. */
typedef struct pm_score {
    size_t struct_size;
    double p_value;
    double log10_p; /**< Finite even where p_value underflows to 0. */
    double score;
    size_t num_scored_tokens;
    size_t num_tokens;        /**< After strip_token_ids. */
    size_t profile;           /**< An index into the ring. */
    const char *profile_name; /**< Lives as long as the detector. */
    const pm_span *spans;     /**< In order and disjoint; valid until the detector's next call. */
    size_t n_spans;           /**< With PM_DETECT_SPANS, above 0 just when the text is flagged. */
    pm_verdict verdict;
    int32_t is_watermarked;
    int32_t repaired; /**< The figures, and the spans' token indexes, are the repaired text's. */
    int32_t reserved;
    double
        mean_g; /**< SynthID's mean g-value. NaN under other schemes, or if nothing was scored. */
} pm_score;
#define PM_SCORE_INIT PM_SIZED_INIT(pm_score)

/**
 * Scores the ids of one answer, without its prompt. A repeated context counts once. Empty input
 * is no error: it gives p_value 1.
 *
 * @param tokens  Borrowed for this call; may be NULL only if n_tokens is 0.
 * @param score   Start from PM_SCORE_INIT. Nothing is written on failure.
 * @return PM_OK; PM_ERR_TOKEN for a negative id; PM_ERR_LIMIT past 2^30 ids; PM_ERR_MEMORY.
 */
PM_API pm_status pm_detector_score(pm_detector *detector, const int32_t *tokens, size_t n_tokens,
                                   pm_score *score, pm_error *error);

/** One text as one tokenizer gives it. An array element: it will never grow. */
typedef struct pm_sequence {
    const int32_t *tokens;
    size_t n_tokens;
    /**
     * NULL, or a weight from 0 to 1e100 for each token; one of weight 0 is not scored. The
     * p-value holds only if the weights were chosen without knowledge of the key.
     */
    const double *weights;
} pm_sequence;

/** Flags of pm_detector_examine. */
enum {
    PM_DETECT_SPANS = 1 /**< Look for marked passages too. The p-value pays for the search. */
};

/**
 * pm_detector_score with weights, spans, or different ids for each profile.
 *
 * @param n_sequences  1, to give every profile the same ids, or the number of profiles. Spans
 *                     then index `sequences[score->profile]`.
 * @return As pm_detector_score; PM_ERR_ARGUMENT for a weight that is out of range or NaN.
 */
PM_API pm_status pm_detector_examine(pm_detector *detector, const pm_sequence *sequences,
                                     size_t n_sequences, uint32_t flags, pm_score *score,
                                     pm_error *error);

/**
 * pm_detector_examine on a text as given and as repaired. The result is the better of the two,
 * with twice its p-value, which holds only if the repair had no knowledge of the key.
 *
 * @param repaired  As many sequences as `given`, or NULL if there was nothing to repair.
 */
PM_API pm_status pm_detector_examine_both(pm_detector *detector, const pm_sequence *given,
                                          const pm_sequence *repaired, size_t n_sequences,
                                          uint32_t flags, pm_score *score, pm_error *error);

/**
 * Writes each token's score under one profile to `scores[n_tokens]`: 1 on average without a mark,
 * and NaN for a token that is not scored. SynthID's are shifted and scaled to that mean, and to a
 * variance of 1. These help a forger, so show them with care.
 */
PM_API pm_status pm_detector_token_scores(pm_detector *detector, size_t profile,
                                          const int32_t *tokens, size_t n_tokens, double *scores,
                                          pm_error *error);

/**
 * Texts that get one verdict together, such as one user's answers. Each text has the contexts that
 * it has alone, and a context counts once in the group, where it is first added. So copies add no
 * evidence, whatever `deduplicate_scores` says. Choose a group's texts without seeing their scores.
 *
 * For each text, call pm_group_set_examine, pm_group_set_find and pm_group_add. The first does
 * nearly all the work, and may run on many threads. The rest serve one thread at a time.
 */
typedef struct pm_group pm_group;

/** Owns groups, knows them by name, and limits the memory that they take together. */
typedef struct pm_group_set pm_group_set;

typedef struct pm_group_set_options {
    size_t struct_size;
    /**
     * In bytes; 0 means 1 GiB. Under each profile, a context takes 10 to 15 bytes and a group
     * about 100. While a group grows, its old table and its new one both count.
     */
    size_t max_memory;
} pm_group_set_options;
#define PM_GROUP_SET_OPTIONS_INIT PM_SIZED_INIT(pm_group_set_options)

/** Makes a set for `detector` and its clones, and may outlive them. `options` may be NULL. */
PM_API pm_status pm_group_set_create(const pm_detector *detector,
                                     const pm_group_set_options *options, pm_group_set **set,
                                     pm_error *error);

/** Destroys its groups too. Accepts NULL. */
PM_API void pm_group_set_destroy(pm_group_set *set);

/**
 * One text, scored and ready for any group of one set: 24 bytes for each token, profile and form.
 * The bytes are opaque, and their size is a multiple of 8. They may be copied to any address that
 * is one too. Like token scores, they would help a forger. This struct will never grow.
 */
typedef struct pm_group_evidence {
    const void *data;
    size_t size;
} pm_group_evidence;

/**
 * Scores one text, given as to pm_detector_examine_both. Any thread may call this with a detector
 * of its own, even while another adds to the set.
 *
 * @param evidence  Receives bytes that the detector owns until its next call.
 * @return As pm_detector_score; PM_ERR_ARGUMENT for weights, or for another config's detector.
 */
PM_API pm_status pm_group_set_examine(const pm_group_set *set, pm_detector *detector,
                                      const pm_sequence *given, const pm_sequence *repaired,
                                      size_t n_sequences, pm_group_evidence *evidence,
                                      pm_error *error);

/**
 * Finds the group of a name, or makes an empty one. It lives as long as the set.
 *
 * @param name  Any `size` bytes, which are copied. May be NULL if `size` is 0.
 * @return PM_OK; PM_ERR_LIMIT past `max_memory`; PM_ERR_MEMORY.
 */
PM_API pm_status pm_group_set_find(pm_group_set *set, const char *name, size_t size,
                                   pm_group **group, pm_error *error);

/** The group that was made after `group`, or the first for NULL. NULL after the last. */
PM_API const pm_group *pm_group_set_next(const pm_group_set *set, const pm_group *group);

/**
 * Adds one text. On failure the group is as it was, so its verdict would lack that text.
 *
 * @return PM_OK; PM_ERR_LIMIT past `max_memory`; PM_ERR_MEMORY; PM_ERR_ARGUMENT for evidence that
 *         was made for another set.
 */
PM_API pm_status pm_group_add(pm_group *group, pm_group_evidence evidence, pm_error *error);

/** The name, which is not terminated. */
PM_API const char *pm_group_name(const pm_group *group, size_t *size);

/** How many texts were added, copies included. */
PM_API size_t pm_group_num_texts(const pm_group *group);

/**
 * The verdict on the texts so far. The whole group is tried under each profile: as given and, if
 * any text came with a repair, as repaired. The result is the best trial's, with its p-value
 * multiplied by their number. It has no spans, and `profile_name` lives as long as the set.
 */
PM_API pm_status pm_group_score(const pm_group *group, pm_score *score, pm_error *error);

/** As pm_group_score, but the best of one profile's trials. p still pays for all the ring's. */
PM_API pm_status pm_group_score_profile(const pm_group *group, size_t profile, pm_score *score,
                                        pm_error *error);

/**
 * Learns one profile's exclusions from unmarked texts: the (context, token) pairs that many of
 * them share. Each text is handed over once. Memory is bounded; the ids wait for the second pass
 * in a nameless file under $TMPDIR. It serves one thread at a time.
 */
typedef struct pm_calibrator pm_calibrator;

typedef struct pm_calibrator_options {
    size_t struct_size;
    const char *profile;  /**< A name, or NULL for the active profile. */
    size_t min_documents; /**< A pair is excluded once this many texts hold it; 0 means 5. */
    size_t max_memory;    /**< Bytes for counting pairs, past which the rarest go; 0: 256 MiB. */
} pm_calibrator_options;
#define PM_CALIBRATOR_OPTIONS_INIT PM_SIZED_INIT(pm_calibrator_options)

/** `options` may be NULL. The config's own exclusions are ignored, and need not exist. */
PM_API pm_status pm_calibrator_create(const pm_config *config, const pm_calibrator_options *options,
                                      pm_calibrator **calibrator, pm_error *error);

/** Accepts NULL. */
PM_API void pm_calibrator_destroy(pm_calibrator *calibrator);

/** Adds one text. After PM_ERR_TOKEN or PM_ERR_LIMIT the text is left out, and more may follow. */
PM_API pm_status pm_calibrator_add(pm_calibrator *calibrator, const int32_t *tokens,
                                   size_t n_tokens, pm_error *error);

/**
 * Adds one text as given and as repaired, for exclusions that are to serve under `repair_text`.
 * It counts once, and is scored as by pm_detector_examine_both. Weights are ignored.
 *
 * @param repaired  NULL if there was nothing to repair.
 */
PM_API pm_status pm_calibrator_add_both(pm_calibrator *calibrator, const pm_sequence *given,
                                        const pm_sequence *repaired, pm_error *error);

/** The share of texts flagged, with its 95% Wilson interval. It will never grow. */
typedef struct pm_rate {
    uint64_t flagged;
    double rate, low, high;
} pm_rate;

/**
 * What calibration found, for its one profile at p_value_threshold. Every text is held out in
 * turn: `after` scores it with the exclusions that all the other texts give.
 */
typedef struct pm_calibration {
    size_t struct_size;
    uint64_t n_texts;
    uint64_t n_tokens;
    uint64_t n_exclusions;
    uint64_t n_forgotten; /**< Rare pairs dropped to stay within max_memory. */
    uint64_t n_suspects;  /**< Texts at p <= 1e-9 even after the exclusions. */
    pm_rate before;
    pm_rate after;
} pm_calibration;
#define PM_CALIBRATION_INIT PM_SIZED_INIT(pm_calibration)

/**
 * Measures the rates, then writes the exclusions to `path`: atomically, with mode 0600, in place
 * of any earlier exclusions there.
 *
 * @param report  Start from PM_CALIBRATION_INIT. It is filled on PM_OK and on PM_ERR_FORMAT.
 * @return PM_OK; PM_ERR_STATE with fewer than min_documents texts; PM_ERR_FORMAT, with no file
 *         written, if over 0.1% of the texts are suspects, as the input is then probably marked;
 *         PM_ERR_IO, also if `path` holds some other kind of file.
 */
PM_API pm_status pm_calibrator_finish(pm_calibrator *calibrator, const char *path,
                                      pm_calibration *report, pm_error *error);

#ifdef __cplusplus
}
#endif

#endif
