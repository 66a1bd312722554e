/* The "added_tokens" section of tokenizer.json. */
#include "text/formats/tokenizer_json.h"

/*
 * Like `tokenizers`, this ignores the id in the file: a token keeps the id that its content
 * already has, and any other takes the next one after the model's.
 */
static pm_status assign_id(pm_loader *loader, const pm_value *entry, int32_t *next_id)
{
    pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_value *content;
    PM_TRY(pm_load_check_type(loader, entry, PM_VALUE_OBJECT, "an added token"));
    PM_TRY(pm_load_required(loader, entry, "content", PM_VALUE_STRING, &content));
    /* The flags are read later, and only of an entry that counts. */
    static const char *const others[] = {"single_word", "lstrip",  "rstrip",  "normalized",
                                         "id",          "special", "control", "__type"};
    for (size_t i = 0; i < PM_COUNT(others); i++)
        pm_load_pass_over(loader, entry, others[i]);
    if (content->size == 0)
        return PM_OK;
    const pm_slice spelling = pm_load_text(loader, content);
    int32_t id = pm_vocabulary_find(vocabulary, spelling);
    if (id == PM_NO_ID) {
        id = (*next_id)++;
        if (pm_vocabulary_has(vocabulary, id))
            return PM_LOAD_FAIL(loader, content, PM_ERR_FORMAT,
                                "the added token %s would take the id %d, which is in use",
                                pm_quote(spelling).text, id);
        PM_TRY(pm_allocated(pm_vocabulary_add(vocabulary, spelling, id) != NULL, loader->error));
    }
    vocabulary->entries.items[id].is_added = true;
    return PM_OK;
}

/* Runs the normalizers, which lie between the two searches for added tokens. */
static pm_status normalize(pm_loader *loader, pm_rewriter *rewriters, pm_slice *text)
{
    const pm_tokenizer *tokenizer = loader->tokenizer;
    pm_piece piece = pm_piece_of(*text);
    for (size_t i = 1; tokenizer->steps[i].kind == PM_STEP_REWRITE && piece.text.size > 0; i++)
        PM_TRY(pm_rewriter_apply(&rewriters[i], &tokenizer->steps[i].rewrite, &tokenizer->unicode,
                                 &piece, loader->error));
    *text = piece.text;
    return PM_OK;
}

static pm_status add_to_set(pm_loader *loader, pm_rewriter *rewriters, const pm_value *entry,
                            int32_t id)
{
    pm_tokenizer *tokenizer = loader->tokenizer;
    pm_added_token token = {.id = id};
    bool is_normalized = false;
    PM_TRY(pm_load_flag(loader, entry, "single_word", &token.single_word));
    PM_TRY(pm_load_flag(loader, entry, "lstrip", &token.lstrip));
    PM_TRY(pm_load_flag(loader, entry, "rstrip", &token.rstrip));
    PM_TRY(pm_load_flag(loader, entry, "normalized", &is_normalized));

    const pm_slice spelling = pm_vocabulary_spelling(&tokenizer->model.vocabulary, id);
    pm_slice content = spelling;
    if (is_normalized)
        PM_TRY(normalize(loader, rewriters, &content));
    if (content.size == 0)
        return PM_LOAD_FAIL(loader, entry, PM_ERR_UNSUPPORTED,
                            "the added token %s normalizes to nothing, which is not supported",
                            pm_quote(spelling).text);
    pm_added_set *set = is_normalized ? &tokenizer->normalized_added : &tokenizer->added;
    return pm_allocated(pm_added_set_add(set, token, content), loader->error);
}

static int32_t id_of(const pm_loader *loader, const pm_value *entry)
{
    const pm_slice content =
        pm_load_text(loader, pm_value_find(loader->document, entry, "content"));
    return content.size ? pm_vocabulary_find(&loader->tokenizer->model.vocabulary, content)
                        : PM_NO_ID;
}

/* Of entries with the same content, the last one counts. `last` is zeroed room to note it. */
static pm_status fill_sets(pm_loader *loader, pm_rewriter *rewriters, const pm_value *entries,
                           uint32_t *last)
{
    PM_EACH_ELEMENT (entry, entries)
        if (id_of(loader, entry) != PM_NO_ID)
            last[id_of(loader, entry)] = entry->offset;
    PM_EACH_ELEMENT (entry, entries) {
        const int32_t id = id_of(loader, entry);
        if (id != PM_NO_ID && last[id] == entry->offset)
            PM_TRY(add_to_set(loader, rewriters, entry, id));
    }
    pm_added_set_finish(&loader->tokenizer->added);
    const pm_added_token *twin = pm_added_set_finish(&loader->tokenizer->normalized_added);
    if (twin)
        return PM_LOAD_FAIL(loader, entries, PM_ERR_UNSUPPORTED,
                            "two added tokens that normalize to %s are not supported",
                            pm_quote(pm_buffer_slice(&twin->content)).text);
    return PM_OK;
}

pm_status pm_load_added_tokens(pm_loader *loader, const pm_value *root)
{
    const pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_value *entries;
    PM_TRY(pm_load_optional(loader, root, "added_tokens", PM_VALUE_ARRAY, &entries));
    if (!entries)
        return PM_OK;
    int32_t next_id = 0;
    for (size_t id = 0; id < vocabulary->entries.count; id++)
        next_id += vocabulary->entries.items[id].in_model;
    PM_EACH_ELEMENT (entry, entries)
        PM_TRY(assign_id(loader, entry, &next_id));

    uint32_t *last = calloc(vocabulary->entries.count + 1, sizeof *last);
    PM_TRY(pm_allocated(last != NULL, loader->error));
    pm_rewriter rewriters[PM_MAX_STEPS] = {0};
    const pm_status status = fill_sets(loader, rewriters, entries, last);
    for (size_t i = 0; i < PM_MAX_STEPS; i++)
        pm_rewriter_release(&rewriters[i]);
    free(last);
    return status;
}
