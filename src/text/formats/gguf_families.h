/*
 * The rules that a GGUF file does not hold. It names its kind of vocabulary and its pre-tokenizer,
 * and llama.cpp knows what those mean.
 */
#ifndef PM_TEXT_FORMATS_GGUF_FAMILIES_H
#define PM_TEXT_FORMATS_GGUF_FAMILIES_H

#include "base/bytes.h"

typedef enum pm_gguf_kind {
    PM_GGUF_BYTE_LEVEL,    /* Merges, over bytes. */
    PM_GGUF_SENTENCEPIECE, /* Scores, over characters. */
    PM_GGUF_GEMMA4,        /* Merges, over characters. */
} pm_gguf_kind;

enum { PM_GGUF_MAX_PATTERNS = 6 };

typedef struct pm_gguf_family {
    const char *names; /* With a space after each. */
    /* Each cuts the words of the one before at both ends of its matches. NULL ends them. */
    const char *patterns[PM_GGUF_MAX_PATTERNS + 1];
    bool ignore_merges;
    pm_gguf_kind kind;
} pm_gguf_family;

/* The family of tokenizer.ggml.model or, if that is "gpt2", of tokenizer.ggml.pre. Else NULL. */
const pm_gguf_family *pm_gguf_family_of_model(pm_slice name);
const pm_gguf_family *pm_gguf_family_of_pre_tokenizer(pm_slice name);

/* Tokens that llama.cpp takes for special by their spelling, whatever type the file gives them. */
typedef struct pm_gguf_role {
    /* Unless one of these names a token, the first spelling that is one is special. NULL: all. */
    const char *keys;
    const char *spellings; /* Both lists have a space after each word. */
} pm_gguf_role;

enum { PM_GGUF_NUM_ROLES = 7 };
extern const pm_gguf_role pm_gguf_roles[PM_GGUF_NUM_ROLES];

/* Takes the next word of such a list, which must not be empty. */
pm_slice pm_gguf_take_word(const char **list);

/* Whether the list has the word. */
bool pm_gguf_lists(const char *list, pm_slice word);

/* Whether the word is anywhere in the text, in either case. */
bool pm_gguf_mentions(pm_slice text, const char *word);

#endif
