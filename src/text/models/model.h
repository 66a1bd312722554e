/* From one word to its tokens: what the kinds of model share. */
#ifndef PM_TEXT_MODELS_MODEL_H
#define PM_TEXT_MODELS_MODEL_H

#include "text/models/merge.h"
#include "text/models/trie.h"
#include "text/models/vocabulary.h"
#include "text/steps/scanners.h"

#include <philomark/text.h>

/* As the unknown token, this keeps its neighbours from merging and is then dropped. */
enum { PM_GAP_ID = PM_MAX_TOKENS };

typedef enum pm_model_kind { PM_MODEL_BPE, PM_MODEL_UNIGRAM } pm_model_kind;

typedef struct pm_model {
    pm_model_kind kind;
    pm_vocabulary vocabulary;
    int32_t unknown;    /* With PM_NO_ID, BPE drops an unknown character and Unigram fails. */
    bool byte_fallback; /* Unknown characters become tokens like <0xE2>. */

    /* BPE */
    pm_pairs pairs;
    bool lacks_unknown;  /* The file names an unknown token that it does not have. */
    bool byte_level;     /* Words start as bytes, not as characters. */
    bool fuse_unknown;   /* A run of unknown characters is one token. */
    bool ignore_merges;  /* A word that is a token needs no merging. */
    bool whole_newlines; /* The same, but only for a word that starts with a newline. */

    /* Unigram */
    pm_trie trie;
    PM_ARRAY(double) scores; /* By id. */
    double lowest_score;

    /* Set by pm_model_finish. Entries are PM_NO_ID where the vocabulary has none. */
    int32_t byte_tokens[256]; /* For a character of one byte. A space may get its mark's. */
    int32_t fallback_tokens[256];
    bool has_every_byte; /* It is byte-level, and each byte of UTF-8 is a token. */
} pm_model;

/* Derives the tables, once the fields above them are set. */
void pm_model_finish(pm_model *model);

void pm_model_release(pm_model *model);

/* Whether each of `bytes` has a fallback token. */
bool pm_model_has_fallback(const pm_model *model, pm_slice bytes);

/* The byte that a fallback token stands for, or -1 for any other token. */
int pm_model_fallback_byte(const pm_model *model, int32_t id);

/* Whether every character has tokens, so that none is ever unknown. */
bool pm_model_covers_everything(const pm_model *model);

/* The output of encoding. */
typedef struct pm_tokens {
    PM_ARRAY(int32_t) ids;
    PM_ARRAY(pm_byte_range) offsets; /* Empty unless `with_offsets`. */
    bool with_offsets;
} pm_tokens;

static inline bool pm_tokens_push(pm_tokens *tokens, int32_t id, pm_byte_range bytes)
{
    return PM_PUSH(tokens->ids, id) && (!tokens->with_offsets || PM_PUSH(tokens->offsets, bytes));
}

/* Working memory for one thread. It starts zeroed. */
typedef struct pm_model_scratch {
    pm_buffer spelling;
    pm_tokens symbols;
    pm_merger merger;
    PM_ARRAY(struct pm_unigram_path) paths;
} pm_model_scratch;

void pm_model_scratch_release(pm_model_scratch *scratch);

/* A batch of words of one text, none of them empty. */
typedef struct pm_words {
    pm_slice text;
    const pm_byte_range *bytes;
    size_t count; /* At most PM_WORD_BATCH. */
} pm_words;

/* Appends the words' tokens, whose offsets index the text. `ends` gets the count after each. */
pm_status pm_model_encode(const pm_model *model, pm_model_scratch *scratch, pm_words words,
                          pm_tokens *tokens, size_t *ends, pm_error *error);

#endif
