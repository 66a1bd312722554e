/* The BPE model, which merges a word's characters or bytes into tokens. */
#ifndef PM_TEXT_MODELS_BPE_H
#define PM_TEXT_MODELS_BPE_H

#include "text/models/model.h"
#include "text/unicode/byte_pairs.h"

/*
 * Whether a word gives the same tokens when it is cut between any two characters, except those
 * whose last bytes are a pair that this adds to `merge_seams`.
 */
bool pm_model_find_merge_seams(const pm_model *model, pm_byte_pairs *merge_seams);

/* pm_model_encode for BPE. False if memory ran out. */
bool pm_bpe_encode(const pm_model *model, pm_model_scratch *scratch, pm_words words,
                   pm_tokens *tokens, size_t *ends);

#endif
