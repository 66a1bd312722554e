/* The "model" section of tokenizer.json. */
#include "text/formats/tokenizer_json.h"

pm_status pm_load_id(const pm_loader *loader, const pm_value *value, int32_t *id)
{
    PM_TRY(pm_load_check_type(loader, value, PM_VALUE_NUMBER, "an id"));
    const pm_slice digits = pm_load_text(loader, value);
    *id = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9')
            return PM_LOAD_FAIL(loader, value, PM_ERR_FORMAT,
                                "an id must be a whole number from 0");
        *id = *id * 10 + digits.data[i] - '0';
        if (*id >= PM_MAX_TOKENS)
            return PM_LOAD_FAIL(loader, value, PM_ERR_LIMIT,
                                "an id passes the limit of 2^24 tokens");
    }
    return PM_OK;
}

static pm_status read_token(pm_loader *loader, const pm_value *key)
{
    pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_slice spelling = pm_load_text(loader, key);
    int32_t id;
    PM_TRY(pm_load_id(loader, key + 1, &id));
    if (pm_vocabulary_has(vocabulary, id))
        return PM_LOAD_FAIL(loader, key, PM_ERR_FORMAT, "two tokens have the id %d", id);
    if (pm_vocabulary_find(vocabulary, spelling) != PM_NO_ID)
        return PM_LOAD_FAIL(loader, key, PM_ERR_FORMAT, "the token %s is listed twice",
                            pm_quote(spelling).text);
    pm_vocabulary_entry *entry = pm_vocabulary_add(vocabulary, spelling, id);
    PM_TRY(pm_allocated(entry != NULL, loader->error));
    entry->in_model = true;
    return PM_OK;
}

static pm_status find_token(const pm_loader *loader, const pm_value *place, const char *what,
                            pm_slice spelling, int32_t *id)
{
    *id = pm_vocabulary_find(&loader->tokenizer->model.vocabulary, spelling);
    if (*id != PM_NO_ID)
        return PM_OK;
    return PM_LOAD_FAIL(loader, place, PM_ERR_FORMAT, "%s %s is not in the vocabulary", what,
                        pm_quote(spelling).text);
}

/* A merge is written "a b" or ["a", "b"]. */
static bool take_apart(const pm_loader *loader, const pm_value *merge, pm_slice parts[2])
{
    if (merge->type == PM_VALUE_ARRAY) {
        if (merge->size != 2 || merge[1].type != PM_VALUE_STRING ||
            merge[2].type != PM_VALUE_STRING)
            return false;
        parts[0] = pm_load_text(loader, merge + 1);
        parts[1] = pm_load_text(loader, merge + 2);
    } else {
        if (merge->type != PM_VALUE_STRING)
            return false;
        const pm_slice text = pm_load_text(loader, merge);
        const char *space = memchr(text.data, ' ', text.size);
        if (!space)
            return false;
        parts[0] = pm_slice_part(text, 0, (size_t)(space - text.data));
        parts[1] = pm_slice_part(text, parts[0].size + 1, text.size);
        if (memchr(parts[1].data, ' ', parts[1].size))
            return false;
    }
    return parts[0].size > 0 && parts[1].size > 0;
}

static pm_status read_merge(pm_loader *loader, const pm_value *value, pm_buffer *joined)
{
    if (value->type == PM_VALUE_STRING &&
        pm_slice_has_prefix(pm_load_text(loader, value), pm_slice_of("#version")))
        return PM_OK; /* The heading of merges.txt. */
    pm_slice parts[2];
    if (!take_apart(loader, value, parts))
        return PM_LOAD_FAIL(loader, value, PM_ERR_FORMAT, "a merge must name two tokens");
    joined->size = 0;
    PM_TRY(pm_allocated(pm_buffer_put(joined, parts[0]) && pm_buffer_put(joined, parts[1]),
                        loader->error));
    pm_merge merge = {.rank = (uint32_t)loader->merges.count};
    PM_TRY(find_token(loader, value, "the merge's part", parts[0], &merge.left));
    PM_TRY(find_token(loader, value, "the merge's part", parts[1], &merge.right));
    PM_TRY(find_token(loader, value, "the merge's result", pm_buffer_slice(joined), &merge.result));
    return pm_allocated(PM_PUSH(loader->merges, merge), loader->error);
}

static pm_status read_merges(pm_loader *loader, const pm_value *section)
{
    const pm_value *merges;
    PM_TRY(pm_load_required(loader, section, "merges", PM_VALUE_ARRAY, &merges));
    if (merges->size >= PM_NO_RANK)
        return PM_LOAD_FAIL(loader, merges, PM_ERR_LIMIT, "the merges pass the limit of 2^24");
    pm_buffer joined = {0};
    pm_status status = PM_OK;
    PM_EACH_ELEMENT (merge, merges)
        if (status == PM_OK)
            status = read_merge(loader, merge, &joined);
    pm_buffer_free(&joined);
    PM_TRY(status);
    return pm_pairs_build(&loader->tokenizer->model.pairs, loader->merges.items,
                          loader->merges.count, loader->error);
}

pm_status pm_load_prepare_vocabulary(pm_loader *loader, const pm_value *root,
                                     const pm_value *tokens)
{
    const pm_value *added;
    PM_TRY(pm_load_optional(loader, root, "added_tokens", PM_VALUE_ARRAY, &added));
    const size_t count = (size_t)tokens->size + (added ? added->size : 0);
    if (count > PM_MAX_TOKENS)
        return PM_LOAD_FAIL(loader, tokens, PM_ERR_LIMIT, "the tokens pass the limit of 2^24");
    return pm_allocated(pm_vocabulary_init(&loader->tokenizer->model.vocabulary, count),
                        loader->error);
}

static pm_status read_vocabulary(pm_loader *loader, const pm_value *root, const pm_value *section)
{
    const pm_value *tokens;
    PM_TRY(pm_load_required(loader, section, "vocab", PM_VALUE_OBJECT, &tokens));
    PM_TRY(pm_load_prepare_vocabulary(loader, root, tokens));
    PM_EACH_KEY (key, tokens)
        PM_TRY(read_token(loader, key));
    return PM_OK;
}

/* Old files name no type. Their other members tell it. */
static pm_slice model_type(const pm_loader *loader, const pm_value *section)
{
    const pm_document *document = loader->document;
    const pm_value *type = pm_value_find(document, section, "type");
    if (type && type->type == PM_VALUE_STRING)
        return pm_load_text(loader, type);
    if (pm_value_find(document, section, "max_input_chars_per_word"))
        return pm_slice_of("WordPiece");
    const pm_value *tokens = pm_value_find(document, section, "vocab");
    return pm_slice_of(tokens && tokens->type == PM_VALUE_ARRAY ? "Unigram" : "BPE");
}

static pm_status refuse_other_models(const pm_loader *loader, const pm_value *section)
{
    const pm_slice type = model_type(loader, section);
    if (!pm_slice_is(type, "BPE"))
        return PM_LOAD_FAIL(loader, section, PM_ERR_UNSUPPORTED,
                            "the model %s is not supported; only BPE and Unigram are",
                            pm_quote(type).text);

    static const char *const options[] = {"dropout", "continuing_subword_prefix",
                                          "end_of_word_suffix"};
    for (size_t i = 0; i < PM_COUNT(options); i++) {
        const pm_value *value = pm_value_find(loader->document, section, options[i]);
        const bool is_zero = value && value->type == PM_VALUE_NUMBER &&
                             (pm_slice_is(pm_load_text(loader, value), "0") ||
                              pm_slice_is(pm_load_text(loader, value), "0.0"));
        if (value && value->size > 0 && !is_zero)
            return PM_LOAD_FAIL(loader, value, PM_ERR_UNSUPPORTED, "BPE with %s is not supported",
                                options[i]);
    }
    return PM_OK;
}

/* Version 1.0 says this with a pre-tokenizer. It adds to the fingerprint only where it is set. */
static pm_status read_byte_level(pm_loader *loader, const pm_value *section)
{
    const pm_value *flag;
    PM_TRY(pm_load_required(loader, section, "byte_level", PM_VALUE_BOOLEAN, &flag));
    if (pm_slice_is(pm_load_text(loader, flag), "false"))
        return PM_OK;
    return pm_load_flag(loader, section, "byte_level", &loader->tokenizer->model.byte_level);
}

pm_status pm_load_model(pm_loader *loader, const pm_value *root)
{
    pm_model *model = &loader->tokenizer->model;
    const pm_value *section, *unknown;
    PM_TRY(pm_load_required(loader, root, "model", PM_VALUE_OBJECT, &section));
    if (pm_slice_is(model_type(loader, section), "Unigram"))
        return pm_load_unigram(loader, root, section);
    PM_TRY(refuse_other_models(loader, section));
    PM_TRY(read_vocabulary(loader, root, section));
    PM_TRY(read_merges(loader, section));
    PM_TRY(pm_load_flag(loader, section, "byte_fallback", &model->byte_fallback));
    PM_TRY(pm_load_flag(loader, section, "fuse_unk", &model->fuse_unknown));
    PM_TRY(pm_load_flag(loader, section, "ignore_merges", &model->ignore_merges));
    if (loader->is_format_2)
        PM_TRY(read_byte_level(loader, section));
    PM_TRY(pm_load_optional(loader, section, "unk_token", PM_VALUE_STRING, &unknown));
    const pm_slice spelling = unknown ? pm_load_text(loader, unknown) : (pm_slice){0};
    model->unknown = unknown ? pm_vocabulary_find(&model->vocabulary, spelling) : PM_NO_ID;
    model->lacks_unknown = unknown && model->unknown == PM_NO_ID;
    return PM_OK;
}
