/* What can be asked of a loaded tokenizer, decoding included. */
#include "text/tokenizer.h"

#include "text/unicode/byte_level.h"

void pm_tokenizer_destroy(pm_tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    for (size_t i = 0; i < tokenizer->n_steps; i++) {
        pm_step *step = &tokenizer->steps[i];
        if (step->kind == PM_STEP_REWRITE)
            pm_rewrite_release(&step->rewrite);
        else if (step->kind == PM_STEP_SPLIT)
            pm_pattern_destroy(step->split.pattern);
    }
    pm_added_set_release(&tokenizer->added);
    pm_added_set_release(&tokenizer->normalized_added);
    pm_model_release(&tokenizer->model);
    pm_fingerprint_destroy(tokenizer->fingerprint);
    free(tokenizer);
}

int32_t pm_tokenizer_vocab_size(const pm_tokenizer *tokenizer)
{
    return tokenizer ? (int32_t)tokenizer->model.vocabulary.entries.count : 0;
}

const uint8_t *pm_tokenizer_fingerprint(const pm_tokenizer *tokenizer)
{
    return tokenizer ? pm_fingerprint_digest(tokenizer->fingerprint, &tokenizer->model.vocabulary)
                     : NULL;
}

typedef struct decoder {
    pm_slice space_mark; /* What encoding puts for a space, if anything. */
    bool drops_space;    /* The first byte goes if it is a space, which encoding put there. */
    bool is_byte_level;  /* Tokens spell bytes. */
    char *text;
    size_t capacity, size;
} decoder;

/* Decoding undoes the steps of encoding, so it needs no "decoder" section. */
static void learn_from_steps(decoder *out, const pm_tokenizer *tokenizer)
{
    out->is_byte_level = tokenizer->model.byte_level;
    for (size_t i = 0; i < tokenizer->n_steps; i++) {
        if (tokenizer->steps[i].kind != PM_STEP_REWRITE)
            continue;
        const pm_rewrite *rewrite = &tokenizer->steps[i].rewrite;
        if (pm_slice_is(pm_buffer_slice(&rewrite->target), " "))
            out->space_mark = pm_buffer_slice(&rewrite->content);
        out->drops_space |= rewrite->kind == PM_REWRITE_PREPEND ||
                            rewrite->kind == PM_REWRITE_PREFIX ||
                            rewrite->kind == PM_REWRITE_PREFIX_FIRST;
        out->is_byte_level |= rewrite->kind == PM_REWRITE_BYTE_LEVEL;
    }
    if (out->is_byte_level) {
        out->space_mark.size = 0;
        out->drops_space = false;
    }
}

static void put(decoder *out, int byte)
{
    const bool is_dropped = out->drops_space && byte == ' ';
    out->drops_space = false;
    if (!is_dropped && out->size++ < out->capacity)
        out->text[out->size - 1] = (char)byte;
}

static bool is_byte_level(pm_slice spelling)
{
    for (size_t at = 0; at < spelling.size; at += pm_char_at(spelling.data + at).size)
        if (pm_byte_level_byte(pm_char_at(spelling.data + at).code) < 0)
            return false;
    return true;
}

static void put_token(decoder *out, const pm_model *model, int32_t id)
{
    const pm_slice spelling = pm_vocabulary_spelling(&model->vocabulary, id);
    const pm_vocabulary_entry *entry = &model->vocabulary.entries.items[id];
    const int fallback = pm_model_fallback_byte(model, id);
    if (fallback >= 0) {
        put(out, fallback);
    } else if (out->is_byte_level && entry->in_model && !entry->is_verbatim &&
               is_byte_level(spelling)) {
        for (size_t at = 0; at < spelling.size; at += pm_char_at(spelling.data + at).size)
            put(out, pm_byte_level_byte(pm_char_at(spelling.data + at).code));
    } else {
        for (size_t at = 0; at < spelling.size;) {
            const pm_slice rest = pm_slice_part(spelling, at, spelling.size);
            const bool is_space =
                out->space_mark.size && pm_slice_has_prefix(rest, out->space_mark);
            put(out, is_space ? ' ' : pm_bytes(rest)[0]);
            at += is_space ? out->space_mark.size : 1;
        }
    }
}

pm_status pm_tokenizer_decode(const pm_tokenizer *tokenizer, const int32_t *tokens, size_t n_tokens,
                              char *text, size_t capacity, size_t *size, pm_error *error)
{
    if (!tokenizer || (!tokens && n_tokens > 0) || (!text && capacity > 0) || !size)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_tokenizer_decode: a pointer is NULL");
    for (size_t i = 0; i < n_tokens; i++)
        if (!pm_vocabulary_has(&tokenizer->model.vocabulary, tokens[i]))
            return PM_FAIL(error, PM_ERR_TOKEN, "the id %d at index %zu is not in the vocabulary",
                           tokens[i], i);
    decoder out = {.capacity = capacity};
    out.text = text;
    learn_from_steps(&out, tokenizer);
    for (size_t i = 0; i < n_tokens; i++)
        put_token(&out, &tokenizer->model, tokens[i]);
    *size = out.size;
    return PM_OK;
}
