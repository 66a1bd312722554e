#include "model.h"

#include <math.h>

enum { MAX_MATCH = 2 };

/* The share of the probability that goes to what followed a match of 0, 1 and 2 tokens. */
static const float share[MAX_MATCH + 1] = {0.001f, 0.199f, 0.8f};

/* How many tokens of the context, counting back, also come before `position` of the corpus. */
static int match_length(const ngram_model *model, size_t position, const int32_t context[2])
{
    if (model->corpus[position - 1] != context[1])
        return 0;
    return model->corpus[position - 2] != context[0] ? 1 : 2;
}

void ngram_predict(const ngram_model *model, const int32_t context[2], float *logits)
{
    size_t matches[MAX_MATCH + 1] = {0};
    for (size_t i = MAX_MATCH; i < model->length; i++)
        matches[match_length(model, i, context)]++;

    for (int32_t token = 0; token < model->vocab_size; token++)
        logits[token] = 0;
    for (size_t i = MAX_MATCH; i < model->length; i++) {
        const int length = match_length(model, i, context);
        logits[model->corpus[i]] += share[length] / (float)matches[length];
    }
    for (int32_t token = 0; token < model->vocab_size; token++)
        logits[token] = logf(logits[token]);
}
