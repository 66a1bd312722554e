#include "text/formats/gguf_tokenizer.h"

#define GGML(name) "tokenizer.ggml." name
#define FIELD(name) offsetof(pm_gguf_settings, name)

static const struct setting {
    const char *key;
    size_t field;
    bool is_array;
    uint32_t types; /* One bit for each. */
    const char *description;
} settings_by_key[] = {
    {GGML("model"), FIELD(model), false, 1 << PM_GGUF_STRING, "a string"},
    {GGML("pre"), FIELD(pre), false, 1 << PM_GGUF_STRING, "a string"},
    {GGML("tokens"), FIELD(tokens), true, 1 << PM_GGUF_STRING, "an array of strings"},
    {GGML("token_type"), FIELD(token_type), true, 1 << PM_GGUF_INT32, "an array of int32"},
    {GGML("scores"), FIELD(scores), true, 1 << PM_GGUF_FLOAT32 | 1 << PM_GGUF_INT32,
     "an array of float32 or int32"},
    {GGML("merges"), FIELD(merges), true, 1 << PM_GGUF_STRING, "an array of strings"},
    {GGML("add_space_prefix"), FIELD(add_space_prefix), false, 1 << PM_GGUF_BOOL, "a bool"},
    {GGML("metaspace.prepend_scheme"), FIELD(prepend_scheme), false, 1 << PM_GGUF_STRING,
     "a string"},
    {"general.name", FIELD(name), false, 1 << PM_GGUF_STRING, "a string"},
    {"split.no", FIELD(split_no), false, 1 << PM_GGUF_UINT16, "a uint16"},
    {"split.count", FIELD(split_count), false, 1 << PM_GGUF_UINT16, "a uint16"},
};

/* Whether a key under tokenizer.ggml leaves the ids of these kinds of vocabulary as they are. */
static bool is_harmless(pm_slice key)
{
    const pm_slice name = pm_slice_after(key, strlen(GGML("")));
    return pm_has_suffix(name, "_token_id") || pm_has_suffix(name, "_token_ids") ||
           (pm_slice_starts(name, "add_") && pm_has_suffix(name, "_token")) ||
           pm_gguf_lists("token_type_count suppress_tokens clean_spaces remove_extra_whitespaces "
                         "precompiled_charsmap normalizer.nfc normalizer.lowercase "
                         "normalizer.strip_accents added_tokens ",
                         name);
}

static pm_status keep(pm_gguf_settings *settings, const struct setting *setting,
                      const pm_gguf_entry *entry, pm_error *error)
{
    pm_gguf_entry *field = (pm_gguf_entry *)((char *)settings + setting->field);
    if (field->key.data)
        return PM_FAIL(error, PM_ERR_FORMAT, "%s is listed twice", setting->key);
    if (entry->is_array != setting->is_array || !(setting->types >> entry->type & 1))
        return PM_FAIL(error, PM_ERR_FORMAT, "%s must be %s", setting->key, setting->description);
    *field = *entry;
    return PM_OK;
}

/* Sets `unknown` to the key, if it may bear on the ids and is not known. */
static pm_status read_entry(pm_gguf_settings *settings, const pm_gguf_entry *entry,
                            pm_slice *unknown, pm_error *error)
{
    for (size_t i = 0; i < PM_COUNT(settings_by_key); i++)
        if (pm_slice_is(entry->key, settings_by_key[i].key))
            return keep(settings, &settings_by_key[i], entry, error);
    if (pm_gguf_concerns_tokenizer(entry) && !is_harmless(entry->key))
        *unknown = entry->key;
    return PM_OK;
}

static pm_slice string_or(pm_gguf_entry entry, const char *fallback)
{
    const pm_slice string = entry.count ? pm_gguf_take_string(&entry.values) : (pm_slice){0};
    return string.size ? string : pm_slice_of(fallback);
}

static unsigned number_or(pm_gguf_entry entry, unsigned fallback)
{
    return entry.count ? (unsigned)pm_gguf_take_bits(&entry.values, entry.values.size) : fallback;
}

static pm_status refuse(const char *what, pm_slice name, pm_error *error)
{
    return PM_FAIL(error, PM_ERR_UNSUPPORTED, "the GGUF %s %s is not supported", what,
                   pm_quote(name).text);
}

static pm_status find_family(const pm_gguf_settings *settings, const pm_gguf_family **family,
                             pm_error *error)
{
    if (number_or(settings->split_no, 0) > 0)
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "this is part %u of a split model; the tokenizer is in the first, whose "
                       "name ends in -00001-of-%05u.gguf",
                       number_or(settings->split_no, 0) + 1, number_or(settings->split_count, 0));
    if (!settings->model.count)
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "this GGUF file has no tokenizer; name the model's own file, not an "
                       "adapter or a projector");
    const pm_slice model = string_or(settings->model, "");
    if (pm_slice_is(model, "gpt2")) {
        const pm_slice pre = string_or(settings->pre, "default");
        *family = pm_gguf_family_of_pre_tokenizer(pre);
        if (*family)
            return PM_OK;
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "the GGUF pre-tokenizer %s is not supported; try the model's tokenizer.json",
                       pm_quote(pre).text);
    }
    *family = pm_gguf_family_of_model(model);
    return *family ? PM_OK : refuse("tokenizer model", model, error);
}

static pm_step *add_step(pm_tokenizer *tokenizer, pm_step_kind kind)
{
    _Static_assert(PM_GGUF_MAX_PATTERNS + 4 <= PM_MAX_STEPS, "there is room for every step");
    tokenizer->steps[tokenizer->n_steps].kind = kind;
    return &tokenizer->steps[tokenizer->n_steps++];
}

/* Adds a step that writes SentencePiece's mark for a space. */
static pm_status add_space_mark(pm_loader *loader, pm_rewrite_kind kind, const char *target)
{
    pm_rewrite *rewrite = &add_step(loader->tokenizer, PM_STEP_REWRITE)->rewrite;
    rewrite->kind = kind;
    PM_TRY(pm_load_record(loader, "space mark", pm_slice_of(target)));
    return pm_allocated(pm_buffer_puts(&rewrite->target, target) &&
                            pm_buffer_puts(&rewrite->content, PM_SPACE_MARK),
                        loader->error);
}

static pm_status add_steps(pm_loader *loader, const pm_gguf_settings *settings,
                           const pm_gguf_family *family)
{
    pm_tokenizer *tokenizer = loader->tokenizer;
    const bool is_sentencepiece = family->kind == PM_GGUF_SENTENCEPIECE;
    const pm_slice scheme = string_or(settings->prepend_scheme, "never");
    if (!is_sentencepiece && !pm_slice_is(scheme, "never"))
        return refuse("prepend_scheme", scheme, loader->error);

    add_step(tokenizer, PM_STEP_ADDED)->added = &tokenizer->added;
    if (is_sentencepiece && number_or(settings->add_space_prefix, true))
        PM_TRY(add_space_mark(loader, PM_REWRITE_PREPEND, ""));
    if (family->kind != PM_GGUF_BYTE_LEVEL)
        PM_TRY(add_space_mark(loader, PM_REWRITE_REPLACE, " "));
    for (const char *const *pattern = family->patterns; *pattern; pattern++) {
        PM_TRY(pm_load_record(loader, "pattern", pm_slice_of(*pattern)));
        PM_TRY(pm_split_compile(&add_step(tokenizer, PM_STEP_SPLIT)->split, pm_slice_of(*pattern),
                                false, loader->error));
    }
    return PM_OK;
}

static pm_status read_tokenizer(pm_loader *loader, const pm_gguf_entries *entries)
{
    pm_gguf_settings settings = {.all = entries};
    pm_slice unknown = {0};
    const pm_gguf_family *family;
    for (size_t i = 0; i < entries->count; i++)
        PM_TRY(read_entry(&settings, &entries->items[i], &unknown, loader->error));
    PM_TRY(find_family(&settings, &family, loader->error));
    if (unknown.data)
        return refuse("key", unknown, loader->error);

    pm_unicode_init_15_1(&loader->tokenizer->unicode);
    loader->tokenizer->model.ignore_merges = family->ignore_merges;
    PM_TRY(pm_load_record(loader, "gguf", pm_slice_of(family->ignore_merges ? "words" : "merges")));
    PM_TRY(pm_load_gguf_tokens(loader, &settings));
    PM_TRY(pm_load_gguf_special_tokens(loader, &settings));
    PM_TRY(pm_load_gguf_merges(loader, &settings, family->kind));
    return add_steps(loader, &settings, family);
}

pm_status pm_load_gguf(pm_loader *loader, pm_slice file)
{
    pm_gguf_entries entries;
    pm_status status = pm_gguf_parse(file, &entries, loader->error);
    if (status == PM_OK)
        status = read_tokenizer(loader, &entries);
    free(entries.items);
    return status;
}
