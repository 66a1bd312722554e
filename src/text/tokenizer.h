/* A loaded tokenizer: the steps that turn a text into words, and the model that encodes those. */
#ifndef PM_TEXT_TOKENIZER_H
#define PM_TEXT_TOKENIZER_H

#include "text/fingerprint.h"
#include "text/models/bpe.h"
#include "text/steps/added.h"
#include "text/steps/rewrite.h"
#include "text/steps/split.h"

enum { PM_MAX_STEPS = 16 };

typedef enum pm_step_kind { PM_STEP_ADDED, PM_STEP_REWRITE, PM_STEP_SPLIT } pm_step_kind;

/* Takes one piece of text, and hands any number of pieces to the next step. */
typedef struct pm_step {
    pm_step_kind kind;
    union {
        const pm_added_set *added;
        pm_rewrite rewrite;
        pm_split split;
    };
} pm_step;

/* The steps: added tokens, normalizers, normalized added tokens, then pre-tokenizers. */
struct pm_tokenizer {
    pm_step steps[PM_MAX_STEPS];
    size_t n_steps;
    /*
     * How many of the last steps work within a word. A split comes just before them, and the cache
     * holds its words, so they run only for a word that is new. They never read `pm_piece.head`.
     */
    size_t n_word_steps;
    pm_added_set added, normalized_added;
    pm_model model;
    pm_byte_pairs merge_seams;
    pm_fingerprint *fingerprint;
    pm_unicode unicode;
};

#endif
