#include "text/formats/ranks.h"

#include "text/formats/fancy_regex.h"
#include "text/unicode/byte_level.h"

#include <openssl/evp.h>

/* Finding a token's merges takes the square of its size in time. */
enum { MAX_TOKEN_SIZE = 1023, MAX_BASE64_SIZE = MAX_TOKEN_SIZE / 3 * 4 };

pm_status pm_ranks_start(pm_loader *loader, size_t count)
{
    if (count > PM_MAX_TOKENS)
        return PM_FAIL(loader->error, PM_ERR_LIMIT, "the tokens pass the limit of 2^24");
    pm_model *model = &loader->tokenizer->model;
    model->unknown = PM_NO_ID;
    model->byte_level = model->ignore_merges = true;
    pm_unicode_init(&loader->tokenizer->unicode);
    return pm_allocated(pm_vocabulary_init(&model->vocabulary, count), loader->error);
}

static pm_status check_id(const pm_loader *loader, int32_t id)
{
    if (id >= PM_NO_RANK)
        return PM_FAIL(loader->error, PM_ERR_LIMIT, "an id passes the limit of 2^24 tokens");
    if (pm_vocabulary_has(&loader->tokenizer->model.vocabulary, id))
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "two tokens have the id %d", id);
    return PM_OK;
}

static pm_status refuse_repeat(const pm_loader *loader, pm_slice spelling)
{
    return PM_FAIL(loader->error, PM_ERR_FORMAT, "the token %s is listed twice",
                   pm_quote(spelling).text);
}

pm_status pm_ranks_add_token(pm_loader *loader, pm_slice base64, int32_t id)
{
    if (base64.size > MAX_BASE64_SIZE)
        return PM_FAIL(loader->error, PM_ERR_LIMIT, "a token passes the limit of 1,023 bytes");
    uint8_t bytes[MAX_TOKEN_SIZE];
    const int padded = EVP_DecodeBlock(bytes, pm_bytes(base64), (int)base64.size);
    const char *equals = memchr(base64.data, '=', base64.size);
    const pm_slice padding =
        pm_slice_between(equals ? equals : pm_slice_end(base64), pm_slice_end(base64));
    if (padded <= 0 || (size_t)padded * 4 != base64.size * 3 ||
        !pm_slice_has_prefix(pm_slice_of("=="), padding))
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "the token with the id %d is not Base64", id);

    char spelling[2 * MAX_TOKEN_SIZE];
    size_t size = 0;
    for (size_t i = 0; i < (size_t)padded - padding.size; i++)
        size += pm_byte_level_spell(bytes[i], spelling + size);
    PM_TRY(check_id(loader, id));
    pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    if (pm_vocabulary_find(vocabulary, (pm_slice){spelling, size}) != PM_NO_ID)
        return refuse_repeat(loader, (pm_slice){spelling, size});
    pm_vocabulary_entry *entry = pm_vocabulary_add(vocabulary, (pm_slice){spelling, size}, id);
    PM_TRY(pm_allocated(entry != NULL, loader->error));
    entry->in_model = true;
    return PM_OK;
}

static pm_status add_every_merge_into(pm_loader *loader, int32_t id)
{
    const pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_slice whole = pm_vocabulary_spelling(vocabulary, id);
    for (size_t at = 1; at < whole.size; at++) {
        if (pm_utf8_is_continuation(pm_bytes(whole)[at]))
            continue;
        pm_merge merge = {.result = id, .rank = (uint32_t)id};
        merge.left = pm_vocabulary_find(vocabulary, pm_slice_part(whole, 0, at));
        if (merge.left == PM_NO_ID)
            continue;
        merge.right = pm_vocabulary_find(vocabulary, pm_slice_after(whole, at));
        if (merge.right != PM_NO_ID)
            PM_TRY(pm_allocated(PM_PUSH(loader->merges, merge), loader->error));
    }
    if (loader->merges.count >= PM_NO_RANK)
        return PM_FAIL(loader->error, PM_ERR_LIMIT, "the merges pass the limit of 2^24");
    return PM_OK;
}

pm_status pm_ranks_derive_merges(pm_loader *loader)
{
    pm_model *model = &loader->tokenizer->model;
    pm_model_finish(model);
    if (!pm_model_covers_everything(model))
        return PM_FAIL(loader->error, PM_ERR_FORMAT,
                       "some bytes have no token; the file may be cut short");
    for (size_t id = 0; id < model->vocabulary.entries.count; id++)
        if (model->vocabulary.entries.items[id].in_model)
            PM_TRY(add_every_merge_into(loader, (int32_t)id));
    return pm_pairs_build(&model->pairs, loader->merges.items, loader->merges.count, loader->error);
}

pm_status pm_ranks_add_special(pm_loader *loader, pm_slice spelling, int32_t id, bool is_sought)
{
    if (spelling.size == 0)
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "the special token %d is empty", id);
    PM_TRY(check_id(loader, id));
    pm_vocabulary_entry *entry =
        pm_vocabulary_add_by_id(&loader->tokenizer->model.vocabulary, spelling, id);
    PM_TRY(pm_allocated(entry != NULL, loader->error));
    entry->is_added = entry->is_verbatim = true;
    if (!is_sought)
        return PM_OK;
    PM_TRY(pm_load_record(loader, "special", spelling));
    pm_added_set *set = &loader->tokenizer->normalized_added;
    return pm_allocated(pm_added_set_add(set, (pm_added_token){.id = id}, spelling), loader->error);
}

pm_status pm_ranks_add_steps(pm_loader *loader, pm_slice pattern, bool has_nfc)
{
    pm_tokenizer *tokenizer = loader->tokenizer;
    const pm_added_token *repeat = pm_added_set_finish(&tokenizer->normalized_added);
    if (repeat)
        return refuse_repeat(loader, pm_buffer_slice(&repeat->content));
    PM_TRY(pm_load_record(loader, has_nfc ? "NFC, ranks" : "ranks", pattern));
    PM_TRY(pm_respell_fancy_regex(pattern, &loader->pattern, loader->error));

    pm_step *steps = tokenizer->steps;
    if (has_nfc)
        steps[tokenizer->n_steps++] =
            (pm_step){.kind = PM_STEP_REWRITE,
                      .rewrite = {.kind = PM_REWRITE_NORMAL_FORM, .form.composes = true}};
    steps[tokenizer->n_steps++] =
        (pm_step){.kind = PM_STEP_ADDED, .added = &tokenizer->normalized_added};
    pm_step *split = &steps[tokenizer->n_steps++];
    *split = (pm_step){.kind = PM_STEP_SPLIT, .split = {.behavior = PM_REMOVED, .invert = true}};
    return pm_split_compile(&split->split, pm_buffer_slice(&loader->pattern), false, loader->error);
}
