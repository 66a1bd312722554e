/* A trigram language model: small enough to read, and to stand in for a real one. */
#ifndef NGRAM_MODEL_H
#define NGRAM_MODEL_H

#include <stddef.h>
#include <stdint.h>

/* The model is its training text, as token ids. */
typedef struct ngram_model {
    int32_t *corpus;
    size_t length;
    int32_t vocab_size;
} ngram_model;

/* Writes `vocab_size` logits for the token that follows `context`, the last two tokens. */
void ngram_predict(const ngram_model *model, const int32_t context[2], float *logits);

#endif
