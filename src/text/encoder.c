/*
 * Encoding. A text goes down through the steps, a piece at a time, and tokens come out at the
 * bottom. Their offsets come back up: each step turns them from its output's into its input's.
 */
#include "text/models/cache.h"
#include "text/tokenizer.h"

struct pm_encoder {
    const pm_tokenizer *tokenizer;
    pm_rewriter rewriters[PM_MAX_STEPS];
    pm_splitter splitters[PM_MAX_STEPS];
    pm_model_scratch scratch;
    pm_cache *cache;
    pm_tokens tokens;
    pm_tokens fresh; /* Of the words of a batch that the cache lacks. */
    bool is_in_word; /* The steps are at work on such a word. */
};

static pm_status run_steps(pm_encoder *encoder, size_t step, pm_piece input, pm_error *error);

/* Runs the steps from `step` on some bytes of `input`. */
static pm_status run_on_part(pm_encoder *encoder, size_t step, pm_piece input, pm_byte_range bytes,
                             pm_error *error)
{
    if (bytes.start >= bytes.end)
        return PM_OK;
    pm_tokens *tokens = &encoder->tokens;
    const size_t first = tokens->offsets.count;
    PM_TRY(run_steps(encoder, step, pm_piece_part(input, bytes), error));
    for (size_t i = first; i < tokens->offsets.count; i++) {
        tokens->offsets.items[i].start += bytes.start;
        tokens->offsets.items[i].end += bytes.start;
    }
    return PM_OK;
}

static pm_status run_added(pm_encoder *encoder, size_t step, pm_piece input, pm_error *error)
{
    const pm_tokenizer *tokenizer = encoder->tokenizer;
    pm_added_search search = {.text = input.text};
    for (;;) {
        const size_t start = search.bytes.end;
        const pm_added_token *token =
            pm_added_next(tokenizer->steps[step].added, &tokenizer->unicode, &search);
        const pm_byte_range gap = {start, token ? search.bytes.start : input.text.size};
        const bool may_hold_shorter = search.size > 0;
        PM_TRY(run_on_part(encoder, may_hold_shorter ? step : step + 1, input, gap, error));
        if (!token)
            return PM_OK;
        PM_TRY(pm_allocated(pm_tokens_push(&encoder->tokens, token->id, search.bytes), error));
    }
}

static pm_status run_rewrite(pm_encoder *encoder, size_t step, pm_piece input, pm_error *error)
{
    const pm_tokenizer *tokenizer = encoder->tokenizer;
    pm_rewriter *rewriter = &encoder->rewriters[step];
    pm_tokens *tokens = &encoder->tokens;
    const size_t first = tokens->offsets.count;
    rewriter->editor.keeps_edits = tokens->with_offsets;
    PM_TRY(pm_rewriter_apply(rewriter, &tokenizer->steps[step].rewrite, &tokenizer->unicode, &input,
                             error));
    if (input.text.size == 0)
        return PM_OK;
    PM_TRY(run_steps(encoder, step + 1, input, error));
    for (size_t i = first; i < tokens->offsets.count; i++)
        tokens->offsets.items[i] = pm_editor_trace(&rewriter->editor, tokens->offsets.items[i]);
    return PM_OK;
}

/* Runs the steps from `step` on each word, and then the model. */
static pm_status encode_anew(pm_encoder *encoder, size_t step, pm_piece input, pm_words words,
                             size_t *ends, pm_error *error)
{
    const pm_tokenizer *tokenizer = encoder->tokenizer;
    if (step == tokenizer->n_steps)
        return pm_model_encode(&tokenizer->model, &encoder->scratch, words, &encoder->tokens, ends,
                               error);
    for (size_t i = 0; i < words.count; ends[i++] = encoder->tokens.ids.count)
        PM_TRY(run_on_part(encoder, step, input, words.bytes[i], error));
    return PM_OK;
}

static void swap_tokens(pm_encoder *encoder)
{
    const pm_tokens tokens = encoder->tokens;
    encoder->tokens = encoder->fresh;
    encoder->fresh = tokens;
}

/* The same, but only for the words that the cache lacks. */
__attribute__((noinline)) static pm_status
encode_words(pm_encoder *encoder, size_t step, pm_piece input, pm_words words, pm_error *error)
{
    size_t ends[PM_WORD_BATCH];
    if (encoder->tokens.with_offsets || encoder->is_in_word)
        return encode_anew(encoder, step, input, words, ends, error);

    const pm_words missing = pm_cache_find(encoder->cache, words);
    encoder->fresh.ids.count = 0;
    if (missing.count > 0) {
        swap_tokens(encoder);
        encoder->is_in_word = true;
        const pm_status status = encode_anew(encoder, step, input, missing, ends, error);
        encoder->is_in_word = false;
        swap_tokens(encoder);
        PM_TRY(status);
    }
    return pm_allocated(pm_cache_complete(encoder->cache, &encoder->fresh, ends, &encoder->tokens),
                        error);
}

/* Never inlined, so that its words take no stack while run_added calls itself. */
__attribute__((noinline)) static pm_status run_split(pm_encoder *encoder, size_t step,
                                                     pm_piece input, pm_error *error)
{
    const pm_tokenizer *tokenizer = encoder->tokenizer;
    pm_splitter *splitter = &encoder->splitters[step];
    PM_TRY(pm_splitter_start(splitter, &tokenizer->steps[step].split, &tokenizer->unicode,
                             input.text, error));
    while (splitter->at < input.text.size) {
        pm_byte_range words[PM_WORD_BATCH];
        const size_t count = pm_splitter_next(splitter, words);
        if (count == 0)
            break;
        if (step + 1 == tokenizer->n_steps ||
            step + 1 + tokenizer->n_word_steps == tokenizer->n_steps)
            PM_TRY(encode_words(encoder, step + 1, input, (pm_words){input.text, words, count},
                                error));
        else
            for (size_t i = 0; i < count; i++)
                PM_TRY(run_on_part(encoder, step + 1, input, words[i], error));
    }
    return PM_OK;
}

static pm_status run_steps(pm_encoder *encoder, size_t step, pm_piece input, pm_error *error)
{
    if (step == encoder->tokenizer->n_steps)
        return encode_words(encoder, step, input,
                            (pm_words){input.text, &(pm_byte_range){0, input.text.size}, 1}, error);
    switch (encoder->tokenizer->steps[step].kind) {
    case PM_STEP_ADDED: return run_added(encoder, step, input, error);
    case PM_STEP_REWRITE: return run_rewrite(encoder, step, input, error);
    default: return run_split(encoder, step, input, error);
    }
}

/* Widens a token's bytes to whole characters, and keeps both ends from going backwards. */
static pm_byte_range tidy_offsets(pm_slice text, pm_byte_range bytes, pm_byte_range previous)
{
    bytes.start = PM_MAX(bytes.start, previous.start);
    bytes.end = PM_MAX(bytes.end, PM_MAX(bytes.start, previous.end));
    if (bytes.start < text.size)
        bytes.start = pm_utf8_start(text, bytes.start);
    while (bytes.end < text.size && pm_utf8_is_continuation(pm_bytes(text)[bytes.end]))
        bytes.end++;
    return bytes;
}

pm_status pm_encoder_encode(pm_encoder *encoder, const char *text, size_t size,
                            const int32_t **tokens, size_t *n_tokens, const pm_byte_range **offsets,
                            pm_error *error)
{
    if (!encoder || (!text && size > 0) || !tokens || !n_tokens)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_encoder_encode: a pointer is NULL");
    const size_t valid_size = pm_utf8_valid_prefix((pm_slice){text, size});
    if (valid_size < size)
        return PM_FAIL(error, PM_ERR_FORMAT, "the text is not valid UTF-8 at byte %zu", valid_size);

    const pm_piece input = pm_piece_of((pm_slice){text, size});
    pm_tokens *out = &encoder->tokens;
    out->ids.count = out->offsets.count = 0;
    out->with_offsets = offsets != NULL;
    PM_TRY(run_on_part(encoder, 0, input, (pm_byte_range){0, size}, error));
    pm_byte_range previous = {0};
    for (size_t i = 0; i < out->offsets.count; i++)
        previous = out->offsets.items[i] =
            tidy_offsets(input.text, out->offsets.items[i], previous);

    *tokens = out->ids.items;
    *n_tokens = out->ids.count;
    if (offsets)
        *offsets = out->offsets.items;
    return PM_OK;
}

pm_status pm_encoder_create(const pm_tokenizer *tokenizer, pm_encoder **encoder, pm_error *error)
{
    if (!tokenizer || !encoder)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_encoder_create: a pointer is NULL");
    pm_encoder *made = calloc(1, sizeof *made);
    /* With room for one token, even an empty result is not NULL. */
    const bool is_whole = made && (made->cache = pm_cache_create()) &&
                          PM_GROW(made->tokens.ids, 1) && PM_GROW(made->tokens.offsets, 1);
    if (is_whole)
        made->tokenizer = tokenizer;
    else
        pm_encoder_destroy(made);
    *encoder = is_whole ? made : NULL;
    return pm_allocated(is_whole, error);
}

void pm_encoder_destroy(pm_encoder *encoder)
{
    if (!encoder)
        return;
    for (size_t i = 0; i < PM_MAX_STEPS; i++) {
        pm_rewriter_release(&encoder->rewriters[i]);
        pm_splitter_release(&encoder->splitters[i]);
    }
    pm_model_scratch_release(&encoder->scratch);
    pm_cache_destroy(encoder->cache);
    free(encoder->fresh.ids.items);
    free(encoder->tokens.ids.items);
    free(encoder->tokens.offsets.items);
    free(encoder);
}
