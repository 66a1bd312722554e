/* The special tokens of a GGUF file, which llama.cpp picks out of a text before it splits it. */
#include "text/formats/gguf_tokenizer.h"

/* Values of tokenizer.ggml.token_type. */
enum { UNKNOWN = 2, CONTROL = 3, USER_DEFINED = 4 };

static void mark_by_type(pm_vocabulary *vocabulary, pm_gguf_entry types)
{
    for (size_t id = 0; types.count && id < vocabulary->entries.count; id++) {
        const uint64_t type = pm_gguf_take_bits(&types.values, 4);
        vocabulary->entries.items[id].is_added =
            type == UNKNOWN || type == CONTROL || type == USER_DEFINED;
    }
}

static bool is_filled(const pm_gguf_role *role, const pm_gguf_settings *settings)
{
    for (size_t i = 0; role->keys && i < settings->all->count; i++) {
        pm_gguf_entry id = settings->all->items[i];
        if (id.type == PM_GGUF_UINT32 && !id.is_array && pm_gguf_lists(role->keys, id.key) &&
            pm_gguf_take_bits(&id.values, 4) < settings->tokens.count)
            return true;
    }
    return false;
}

static void mark_by_role(pm_vocabulary *vocabulary, const pm_gguf_role *role)
{
    for (const char *rest = role->spellings; *rest;) {
        const int32_t id = pm_vocabulary_find(vocabulary, pm_gguf_take_word(&rest));
        if (id == PM_NO_ID)
            continue;
        vocabulary->entries.items[id].is_added = true;
        if (role->keys)
            return;
    }
}

/* In Gemma 4, which this token tells, </s> is a tag of HTML. */
static void spare_strikethrough(pm_vocabulary *vocabulary)
{
    const int32_t id = pm_vocabulary_find(vocabulary, pm_slice_of("</s>"));
    if (id != PM_NO_ID &&
        pm_vocabulary_find(vocabulary, pm_slice_of("<|tool_response>")) != PM_NO_ID)
        vocabulary->entries.items[id].is_added = false;
}

/* Phi-3's special tokens swallow the white space after them. Only its name tells. */
static bool is_phi3(pm_gguf_entry name)
{
    const pm_slice text = name.count ? pm_gguf_take_string(&name.values) : pm_slice_of("");
    return pm_gguf_mentions(text, "phi-3") || pm_gguf_mentions(text, "phi3");
}

static pm_status add_to_set(pm_loader *loader, int32_t id, bool strips)
{
    pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_slice spelling = pm_vocabulary_spelling(vocabulary, id);
    pm_added_token token = {.id = id};
    token.rstrip = strips && !pm_gguf_lists("<unk> <s> <|endoftext|> ", spelling);
    vocabulary->entries.items[id].is_verbatim = true;
    PM_TRY(pm_load_gguf_check_size(spelling, loader->error));
    PM_TRY(pm_load_record(loader, token.rstrip ? "special, rstrip" : "special", spelling));
    return pm_allocated(pm_added_set_add(&loader->tokenizer->added, token, spelling),
                        loader->error);
}

pm_status pm_load_gguf_special_tokens(pm_loader *loader, const pm_gguf_settings *settings)
{
    pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    mark_by_type(vocabulary, settings->token_type);
    for (size_t i = 0; i < PM_GGUF_NUM_ROLES; i++)
        if (!is_filled(&pm_gguf_roles[i], settings))
            mark_by_role(vocabulary, &pm_gguf_roles[i]);
    spare_strikethrough(vocabulary);

    const bool strips = is_phi3(settings->name);
    for (size_t id = 0; id < vocabulary->entries.count; id++)
        if (vocabulary->entries.items[id].is_added)
            PM_TRY(add_to_set(loader, (int32_t)id, strips));
    loader->tokenizer->added.as_llama_cpp = true;
    pm_added_set_finish(&loader->tokenizer->added);
    return PM_OK;
}
