/* The Unigram model, which spells a word with the tokens whose scores have the highest sum. */
#ifndef PM_TEXT_MODELS_UNIGRAM_H
#define PM_TEXT_MODELS_UNIGRAM_H

#include "text/models/model.h"

/* In bytes. It bounds the time that a character of a text can take. */
enum { PM_MAX_UNIGRAM_TOKEN_SIZE = 1024 };

/* pm_model_encode for Unigram, on one word. */
pm_status pm_unigram_encode(const pm_model *model, pm_model_scratch *scratch, pm_slice text,
                            pm_byte_range word, pm_tokens *tokens, pm_error *error);

#endif
