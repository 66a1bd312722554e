/* Random inputs that lean towards the edges. */
#ifndef PM_GPU_CHECK_INPUTS_H
#define PM_GPU_CHECK_INPUTS_H

#include "base/bytes.h"
#include "embed/rows.h"
#include "mirror.h"

/* The settings of a config that give it a random key, under one version of the keyed function. */
typedef struct key_settings {
    char yaml[80];
} key_settings;

key_settings random_key(trial *t, pm_prf_version version);
pm_prf_version random_version(trial *t);

/* The settings for version 2 and a secret of hex digits, which holds until the next such call. */
key_settings secret_key(trial *t, pm_slice digits);

pm_config *random_config(trial *t);
pm_config *plain_config(trial *t); /* either version, with contexts of width 1 */
int32_t config_width(const pm_config *config);

/* A vocabulary of up to a few thousand, often beside the edge of a group, a tile or a strip. */
int32_t random_small_vocab(trial *t);

/* Logits of -exponent * ln(rank), in a random order. */
void zipf_logits(trial *t, float *logits, int32_t count, float exponent);

/* The share of such a row's mass that is ranked before `token`. */
float share_before(const float *logits, int32_t count, int32_t token);

/* Peaked, flat, tied, sorted, masked or extreme logits, at times with NaN or infinities. */
void random_logits(trial *t, float *logits, int32_t count);

/* Writes logits as `type`, from element `first` of `array`. */
void encode_logits(const float *logits, int32_t count, pm_logit_type type, void *array,
                   int64_t first);

/* Settings that are in range. */
pm_sampling_params random_settings(trial *t, int32_t vocab_size);

/* A row-to-request map, with some padding rows and some that are out of range. */
int32_t *random_requests(mirror *m, int32_t rows, int32_t num_requests);

/* Pasts of ids below `alphabet`, with now and then an impossible length or id. */
pm_history random_history(mirror *m, int32_t num_requests, int32_t longest, int32_t alphabet);

pm_contexts random_contexts(mirror *m, int32_t rows, int32_t width, int32_t alphabet);

/* An array of `count` integers from `low` to `high`, or half of the time NULL. */
void *maybe_integers(mirror *m, const char *name, int32_t count, size_t element_size, int32_t low,
                     int32_t high);

/* Drafting's arguments, without their requests and history. */
pm_draft_args random_draft_args(mirror *m, int32_t rows, int32_t max_draft);

/* A plain draw of float32 rows with contexts of width 1, for the caller to fill in. */
pm_draw_args plain_draw_args(mirror *m, int32_t rows, int32_t vocab_size);

#endif
