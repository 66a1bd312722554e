/* The tokens of a GGUF file, and the merges that it lists or that its scores imply. */
#include "text/formats/gguf_tokenizer.h"

#include <math.h>

static pm_status read_token(pm_loader *loader, pm_slice spelling, int32_t id)
{
    /* llama.cpp reads a token up to its first NUL, and makes up a name for an empty one. */
    char name[sizeof "[EMPTY_-2147483648]"];
    spelling.size = strnlen(spelling.data, spelling.size);
    if (spelling.size == 0)
        spelling = (pm_slice){name, (size_t)snprintf(name, sizeof name, "[EMPTY_%d]", id)};

    pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    if (pm_utf8_valid_prefix(spelling) < spelling.size)
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "the token with the id %d is not UTF-8", id);
    if (pm_vocabulary_find(vocabulary, spelling) != PM_NO_ID)
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "the token %s is listed twice",
                       pm_quote(spelling).text);
    pm_vocabulary_entry *entry = pm_vocabulary_add(vocabulary, spelling, id);
    PM_TRY(pm_allocated(entry != NULL, loader->error));
    entry->in_model = true;
    return PM_OK;
}

/* An array by id may be absent, but not short. */
static pm_status check_count(const pm_gguf_entry *by_id, size_t n_tokens, pm_error *error)
{
    if (!by_id->is_array || by_id->count >= n_tokens)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_FORMAT, "%.*s has %zu values for %zu tokens", (int)by_id->key.size,
                   by_id->key.data, by_id->count, n_tokens);
}

pm_status pm_load_gguf_tokens(pm_loader *loader, const pm_gguf_settings *settings)
{
    const size_t count = settings->tokens.count;
    if (count == 0)
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "tokenizer.ggml.tokens is missing or empty");
    if (count >= PM_MAX_TOKENS)
        return PM_FAIL(loader->error, PM_ERR_LIMIT, "the tokens pass the limit of 2^24");
    PM_TRY(check_count(&settings->token_type, count, loader->error));
    PM_TRY(check_count(&settings->scores, count, loader->error));

    PM_TRY(pm_allocated(pm_vocabulary_init(&loader->tokenizer->model.vocabulary, count),
                        loader->error));
    pm_slice rest = settings->tokens.values;
    for (size_t id = 0; id < count; id++)
        PM_TRY(read_token(loader, pm_gguf_take_string(&rest), (int32_t)id));
    return PM_OK;
}

static pm_status add_merge(pm_loader *loader, pm_merge merge)
{
    const pm_model *model = &loader->tokenizer->model;
    /* llama.cpp falls back on bytes after merging, so there it would join only the name <0x41>. */
    if (pm_model_fallback_byte(model, merge.left) >= 0 ||
        pm_model_fallback_byte(model, merge.right) >= 0)
        return PM_FAIL(loader->error, PM_ERR_UNSUPPORTED,
                       "the token %s, which is made from a byte's token, is not supported",
                       pm_quote(pm_vocabulary_spelling(&model->vocabulary, merge.result)).text);
    if (loader->merges.count + 1 >= PM_NO_RANK)
        return PM_FAIL(loader->error, PM_ERR_LIMIT, "the merges pass the limit of 2^24");
    return pm_allocated(PM_PUSH(loader->merges, merge), loader->error);
}

/* A merge is written "a b", where a may itself start with a space. */
static pm_status read_merge(pm_loader *loader, pm_slice text, pm_buffer *joined)
{
    const char *space = text.size > 1 ? memchr(text.data + 1, ' ', text.size - 1) : NULL;
    if (!space)
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "the merge %s must name two tokens",
                       pm_quote(text).text);
    const pm_slice left = pm_slice_between(text.data, space);
    const pm_slice right = pm_slice_after(text, left.size + 1);
    joined->size = 0;
    PM_TRY(
        pm_allocated(pm_buffer_put(joined, left) && pm_buffer_put(joined, right), loader->error));

    const pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_merge merge = {
        pm_vocabulary_find(vocabulary, left), pm_vocabulary_find(vocabulary, right),
        pm_vocabulary_find(vocabulary, pm_buffer_slice(joined)), (uint32_t)loader->merges.count};
    if (merge.left == PM_NO_ID || merge.right == PM_NO_ID || merge.result == PM_NO_ID)
        return PM_FAIL(loader->error, PM_ERR_FORMAT,
                       "a part or the result of the merge %s is not in the vocabulary",
                       pm_quote(text).text);
    return add_merge(loader, merge);
}

static pm_status read_merges(pm_loader *loader, pm_gguf_entry list)
{
    if (!list.is_array)
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "tokenizer.ggml.merges is missing");
    pm_buffer joined = {0};
    pm_status status = PM_OK;
    for (size_t i = 0; i < list.count && status == PM_OK; i++)
        status = read_merge(loader, pm_gguf_take_string(&list.values), &joined);
    pm_buffer_free(&joined);
    PM_TRY(status);

    /* Of two merges of one pair llama.cpp keeps the first, and pm_pairs_build the last. */
    pm_merge *merges = loader->merges.items;
    for (size_t i = 0; i < list.count / 2; i++) {
        const pm_merge early = merges[i];
        merges[i] = merges[list.count - 1 - i];
        merges[list.count - 1 - i] = early;
    }
    return PM_OK;
}

/* Whether merging can meet `part` on its own. A space has become a mark by then. */
static bool is_symbol(pm_slice part, int32_t id)
{
    return id != PM_NO_ID || (part.size == pm_char_at(part.data).size && part.data[0] != ' ');
}

/* A special token is taken out of the text before merging, unless a space stood for its mark. */
static bool is_out_of_reach(const pm_vocabulary *vocabulary, int32_t id)
{
    return vocabulary->entries.items[id].is_added &&
           !pm_gguf_mentions(pm_vocabulary_spelling(vocabulary, id), PM_SPACE_MARK);
}

/* SentencePiece joins any two neighbours that spell a token. */
static pm_status add_every_merge_into(pm_loader *loader, int32_t id, uint32_t rank)
{
    const pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_slice whole = pm_vocabulary_spelling(vocabulary, id);
    PM_TRY(pm_load_gguf_check_size(whole, loader->error));
    for (size_t at = pm_char_at(whole.data).size; at < whole.size;
         at += pm_char_at(whole.data + at).size) {
        const pm_slice left = pm_slice_part(whole, 0, at), right = pm_slice_after(whole, at);
        const pm_merge merge = {pm_vocabulary_find(vocabulary, left),
                                pm_vocabulary_find(vocabulary, right), id, rank};
        if (merge.left != PM_NO_ID && merge.right != PM_NO_ID)
            PM_TRY(add_merge(loader, merge));
        else if (is_symbol(left, merge.left) && is_symbol(right, merge.right))
            return PM_FAIL(loader->error, PM_ERR_UNSUPPORTED,
                           "the token %s, which is made from a character that is no token, is "
                           "not supported",
                           pm_quote(whole).text);
    }
    return PM_OK;
}

typedef struct scored {
    float score;
    int32_t id;
} scored;

static int compare_best_first(const void *a, const void *b)
{
    const scored *x = a, *y = b;
    return x->score != y->score ? (x->score < y->score) - (x->score > y->score) : x->id - y->id;
}

/* `order` is room for every token. Equal scores get one rank, so that the leftmost pair wins. */
static pm_status merge_by_score(pm_loader *loader, pm_gguf_entry scores, scored *order,
                                size_t count)
{
    for (size_t id = 0; id < count; id++) {
        const uint32_t bits = scores.count ? (uint32_t)pm_gguf_take_bits(&scores.values, 4) : 0;
        order[id].id = (int32_t)id;
        order[id].score = scores.type == PM_GGUF_INT32 ? (float)(int32_t)bits : pm_bits_float(bits);
        if (isnan(order[id].score))
            return PM_FAIL(loader->error, PM_ERR_FORMAT, "the score of the id %zu is NaN", id);
    }
    qsort(order, count, sizeof *order, compare_best_first);
    for (uint32_t i = 0, rank = 0; i < count; i++) {
        rank += i > 0 && order[i].score != order[i - 1].score;
        if (!is_out_of_reach(&loader->tokenizer->model.vocabulary, order[i].id))
            PM_TRY(add_every_merge_into(loader, order[i].id, rank));
    }
    return PM_OK;
}

static pm_status derive_merges(pm_loader *loader, const pm_gguf_settings *settings)
{
    scored *order = calloc(settings->tokens.count, sizeof *order);
    PM_TRY(pm_allocated(order != NULL, loader->error));
    const pm_status status =
        merge_by_score(loader, settings->scores, order, settings->tokens.count);
    free(order);
    return status;
}

pm_status pm_load_gguf_merges(pm_loader *loader, const pm_gguf_settings *settings,
                              pm_gguf_kind kind)
{
    pm_model *model = &loader->tokenizer->model;
    model->unknown = PM_GAP_ID;
    model->byte_level = kind == PM_GGUF_BYTE_LEVEL;
    model->byte_fallback = !model->byte_level;
    model->whole_newlines = kind == PM_GGUF_GEMMA4;
    pm_model_finish(model);
    if (model->byte_fallback && !pm_model_covers_everything(model))
        return PM_FAIL(loader->error, PM_ERR_UNSUPPORTED,
                       "a SentencePiece vocabulary without a token for each byte is not supported");
    PM_TRY(kind == PM_GGUF_SENTENCEPIECE ? derive_merges(loader, settings)
                                         : read_merges(loader, settings->merges));
    return pm_pairs_build(&model->pairs, loader->merges.items, loader->merges.count, loader->error);
}
