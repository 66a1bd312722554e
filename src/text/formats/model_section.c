/* The "model" section of tokenizer.json. */
#include "text/formats/tokenizer_json.h"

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
    const pm_value *ahead = tokens + 1;
    PM_EACH_KEY (key, tokens) {
        for (; ahead != pm_value_next(tokens) && ahead - key < 2L * PM_VOCABULARY_LEAD;
             ahead = pm_value_next(ahead + 1))
            pm_vocabulary_prefetch(&loader->tokenizer->model.vocabulary,
                                   pm_load_text(loader, ahead));
        PM_TRY(read_token(loader, key));
    }
    return PM_OK;
}

/* Old files name no type. Their other members tell it. */
static pm_slice implied_type(const pm_loader *loader, const pm_value *section)
{
    const pm_document *document = loader->document;
    if (pm_value_find(document, section, "max_input_chars_per_word"))
        return pm_slice_of("WordPiece");
    const pm_value *tokens = pm_value_find(document, section, "vocab");
    return pm_slice_of(tokens && tokens->type == PM_VALUE_ARRAY ? "Unigram" : "BPE");
}

static pm_status refuse_other_models(const pm_loader *loader, const pm_value *section,
                                     pm_slice type)
{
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
    /* pm_load_optional would record the type, and so change fingerprints that users stored. */
    const pm_value *type = pm_value_find(loader->document, section, "type");
    if (type)
        PM_TRY(pm_load_check_type(loader, type, PM_VALUE_STRING, "type"));
    const pm_slice name = type ? pm_load_text(loader, type) : implied_type(loader, section);
    if (pm_slice_is(name, "Unigram"))
        return pm_load_unigram(loader, root, section);
    PM_TRY(refuse_other_models(loader, section, name));
    PM_TRY(read_vocabulary(loader, root, section));
    PM_TRY(pm_load_merges(loader, section));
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
