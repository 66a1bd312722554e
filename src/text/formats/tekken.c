/* Mistral's tekken.json, read so that the ids are those of mistral-common. */
#include "text/formats/ranks.h"
#include "text/formats/tokenizer_json.h"

typedef struct tekken_config {
    const pm_value *pattern;
    int32_t n_tokens, n_special; /* The special tokens come first, and count among the tokens. */
    bool must_name_special;
} tekken_config;

static pm_status read_number(pm_loader *loader, const pm_value *object, const char *key,
                             int32_t *number)
{
    const pm_value *value;
    PM_TRY(pm_load_required(loader, object, key, PM_VALUE_NUMBER, &value));
    return pm_load_id(loader, value, number);
}

static pm_status read_version(pm_loader *loader, const pm_value *section, tekken_config *config)
{
    static const char *const versions[] = {"v1", "v2", "v3", "v7", "v11", "v13", "v15"};
    enum { FIRST_WITH_NAMES = 4 };
    const pm_value *version;
    PM_TRY(pm_load_required(loader, section, "version", PM_VALUE_STRING, &version));
    for (size_t i = 0; i < PM_COUNT(versions); i++) {
        config->must_name_special = i >= FIRST_WITH_NAMES;
        if (pm_slice_is(pm_load_text(loader, version), versions[i]))
            return PM_OK;
    }
    return PM_LOAD_FAIL(loader, version, PM_ERR_UNSUPPORTED,
                        "version %s of tekken.json is not supported",
                        pm_quote(pm_load_text(loader, version)).text);
}

static pm_status read_config(pm_loader *loader, const pm_value *root, tekken_config *config)
{
    const pm_value *section;
    PM_TRY(pm_load_required(loader, root, "config", PM_VALUE_OBJECT, &section));
    PM_TRY(read_version(loader, section, config));
    PM_TRY(pm_load_required(loader, section, "pattern", PM_VALUE_STRING, &config->pattern));
    PM_TRY(read_number(loader, section, "default_vocab_size", &config->n_tokens));
    PM_TRY(read_number(loader, section, "default_num_special_tokens", &config->n_special));
    pm_load_pass_over(loader, section, "num_vocab_tokens");
    if (config->n_special > config->n_tokens)
        return PM_LOAD_FAIL(loader, section, PM_ERR_FORMAT,
                            "default_num_special_tokens is more than default_vocab_size");
    return PM_OK;
}

/* Reads the string `key` of an entry, whose rank must be its place in its list. */
static pm_status read_entry(pm_loader *loader, const pm_value *entry, int32_t rank, const char *key,
                            pm_slice *text)
{
    int32_t written;
    PM_TRY(pm_load_check_type(loader, entry, PM_VALUE_OBJECT, "a token"));
    PM_TRY(read_number(loader, entry, "rank", &written));
    if (written != rank)
        return PM_LOAD_FAIL(loader, entry, PM_ERR_FORMAT, "expected the rank %d, not %d", rank,
                            written);
    const pm_value *value = pm_value_find(loader->document, entry, key);
    if (!value || value->type != PM_VALUE_STRING)
        return PM_LOAD_FAIL(loader, entry, PM_ERR_FORMAT, "a token needs the string \"%s\"", key);
    *text = pm_load_text(loader, value);
    return PM_OK;
}

/* The file may list more tokens than the model has. */
static pm_status read_tokens(pm_loader *loader, const pm_value *root, tekken_config config)
{
    const pm_value *list;
    PM_TRY(pm_load_required(loader, root, "vocab", PM_VALUE_ARRAY, &list));
    const int32_t count = config.n_tokens - config.n_special;
    if (list->size < (uint32_t)count)
        return PM_LOAD_FAIL(loader, list, PM_ERR_FORMAT, "vocab has %u tokens, and needs %d",
                            list->size, count);
    PM_TRY(pm_ranks_start(loader, (size_t)count));
    const pm_value *entry = list + 1;
    for (int32_t rank = 0; rank < count; rank++, entry = pm_value_next(entry)) {
        pm_slice base64;
        PM_TRY(read_entry(loader, entry, rank, "token_bytes", &base64));
        pm_load_pass_over(loader, entry, "token_str");
        PM_TRY(pm_load_locate(loader, entry,
                              pm_ranks_add_token(loader, base64, config.n_special + rank)));
    }
    return pm_load_locate(loader, list, pm_ranks_derive_merges(loader));
}

/* What a file has if it names none. */
static const char *const early_special_tokens[] = {
    "<unk>",
    "<s>",
    "</s>",
    "[INST]",
    "[/INST]",
    "[AVAILABLE_TOOLS]",
    "[/AVAILABLE_TOOLS]",
    "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]",
    "[TOOL_CALLS]",
    "[IMG]",
    "<pad>",
    "[IMG_BREAK]",
    "[IMG_END]",
    "[PREFIX]",
    "[MIDDLE]",
    "[SUFFIX]",
    "[SYSTEM_PROMPT]",
    "[/SYSTEM_PROMPT]",
    "[TOOL_CONTENT]",
};

/* mistral-common never looks for them in a text. */
static pm_status read_special_tokens(pm_loader *loader, const pm_value *root, tekken_config config)
{
    const pm_value *list;
    PM_TRY((config.must_name_special ? pm_load_required : pm_load_optional)(
        loader, root, "special_tokens", PM_VALUE_ARRAY, &list));
    if (list && list->size > (uint32_t)config.n_special)
        return PM_LOAD_FAIL(loader, list, PM_ERR_FORMAT,
                            "the special tokens are more than default_num_special_tokens");
    const pm_value *entry = list ? list + 1 : NULL;
    for (int32_t id = 0; id < config.n_special; id++) {
        char filler[sizeof "<SPECIAL_-2147483648>"];
        pm_slice name = {filler, (size_t)snprintf(filler, sizeof filler, "<SPECIAL_%d>", id)};
        if (!list && (size_t)id < PM_COUNT(early_special_tokens)) {
            name = pm_slice_of(early_special_tokens[id]);
        } else if (list && (uint32_t)id < list->size) {
            PM_TRY(read_entry(loader, entry, id, "token_str", &name));
            pm_load_pass_over(loader, entry, "is_control");
            entry = pm_value_next(entry);
        }
        PM_TRY(pm_ranks_add_special(loader, name, id, false));
    }
    return PM_OK;
}

pm_status pm_load_tekken(pm_loader *loader, const pm_value *root)
{
    static const char *const idle[] = {"type",       "version", "image",
                                       "multimodal", "audio",   "model_settings_builder"};
    for (size_t i = 0; i < PM_COUNT(idle); i++)
        pm_load_pass_over(loader, root, idle[i]);
    tekken_config config;
    PM_TRY(read_config(loader, root, &config));
    if (config.n_special > PM_MAX_SPECIAL_TOKENS)
        return pm_ranks_refuse_special_count(loader);
    PM_TRY(read_tokens(loader, root, config));
    PM_TRY(read_special_tokens(loader, root, config));
    return pm_load_locate(loader, config.pattern,
                          pm_ranks_add_steps(loader, pm_load_text(loader, config.pattern), false));
}
