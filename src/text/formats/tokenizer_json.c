#include "text/formats/tokenizer_json.h"

#include "base/files.h"

#include <errno.h>
#include <openssl/evp.h>

enum { MAX_FILE_SIZE = 256 << 20 };

pm_status pm_load_check_type(const pm_loader *loader, const pm_value *value, pm_value_type type,
                             const char *what)
{
    static const char *const names[] = {"null",     "true or false", "a number",
                                        "a string", "an array",      "an object"};
    if (value->type == type)
        return PM_OK;
    return PM_LOAD_FAIL(loader, value, PM_ERR_FORMAT, "%s must be %s, not %s", what, names[type],
                        names[value->type]);
}

static bool record(pm_buffer *rules, pm_slice bytes)
{
    return pm_buffer_append(rules, &bytes.size, sizeof bytes.size) && pm_buffer_put(rules, bytes);
}

static pm_status record_setting(pm_loader *loader, const char *key, pm_slice value)
{
    return pm_allocated(record(&loader->rules, pm_slice_of(key)) && record(&loader->rules, value),
                        loader->error);
}

pm_status pm_load_optional(pm_loader *loader, const pm_value *object, const char *key,
                           pm_value_type type, const pm_value **member)
{
    *member = pm_value_find(loader->document, object, key);
    if (!*member)
        return PM_OK;
    PM_TRY(pm_load_check_type(loader, *member, type, key));
    return type == PM_VALUE_STRING ? record_setting(loader, key, pm_load_text(loader, *member))
                                   : PM_OK;
}

pm_status pm_load_required(pm_loader *loader, const pm_value *object, const char *key,
                           pm_value_type type, const pm_value **member)
{
    PM_TRY(pm_load_optional(loader, object, key, type, member));
    return *member ? PM_OK : PM_LOAD_FAIL(loader, object, PM_ERR_FORMAT, "\"%s\" is missing", key);
}

pm_status pm_load_flag(pm_loader *loader, const pm_value *object, const char *key, bool *flag)
{
    const pm_value *member;
    PM_TRY(pm_load_optional(loader, object, key, PM_VALUE_BOOLEAN, &member));
    if (member)
        *flag = pm_slice_is(pm_load_text(loader, member), "true");
    return record_setting(loader, key, pm_slice_of(*flag ? "true" : "false"));
}

static bool take_fingerprint(pm_loader *loader)
{
    pm_tokenizer *tokenizer = loader->tokenizer;
    const pm_model *model = &tokenizer->model;
    pm_buffer *rules = &loader->rules;
    const pm_slice merges = {(const char *)loader->merges.items,
                             loader->merges.count * sizeof(pm_merge)};
    bool recorded = record(rules, merges);
    for (int32_t id = 0; recorded && id < pm_tokenizer_vocab_size(tokenizer); id++)
        recorded = pm_buffer_append(rules, &model->vocabulary.entries.items[id].in_model, 1) &&
                   record(rules, pm_vocabulary_spelling(&model->vocabulary, id));
    return recorded &&
           EVP_Digest(rules->data, rules->size, tokenizer->fingerprint, NULL, EVP_sha256(), NULL);
}

static pm_status read_sections(pm_loader *loader)
{
    const pm_value *root = loader->document->values.items;
    if (root->type != PM_VALUE_OBJECT || !pm_value_find(loader->document, root, "model") ||
        pm_value_find(loader->document, root, "model")->type != PM_VALUE_OBJECT)
        return PM_LOAD_FAIL(loader, root, PM_ERR_FORMAT,
                            "this is not a tokenizer.json: it has no \"model\" section");
    pm_unicode_init(&loader->tokenizer->unicode);
    PM_TRY(pm_load_model(loader, root));
    PM_TRY(pm_load_steps(loader, root));
    PM_TRY(pm_load_added_tokens(loader, root));
    return pm_allocated(take_fingerprint(loader), loader->error);
}

static pm_status too_large(pm_error *error)
{
    return PM_FAIL(error, PM_ERR_LIMIT, "the tokenizer passes the limit of %d MiB",
                   MAX_FILE_SIZE >> 20);
}

pm_status pm_tokenizer_parse(const char *json, size_t size, pm_tokenizer **tokenizer,
                             pm_error *error)
{
    if (!tokenizer || (!json && size > 0))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_tokenizer_parse: a pointer is NULL");
    *tokenizer = NULL;
    if (size == 0)
        return PM_FAIL(error, PM_ERR_FORMAT, "the tokenizer file is empty");
    if (size > MAX_FILE_SIZE)
        return too_large(error);

    pm_document document;
    pm_loader loader = {calloc(1, sizeof(pm_tokenizer)), &document, .error = error};
    PM_TRY(pm_allocated(loader.tokenizer != NULL, error));
    pm_status status = pm_document_parse(&document, (pm_slice){json, size}, error);
    if (status == PM_OK)
        status = read_sections(&loader);
    pm_document_release(&document);
    free(loader.merges.items);
    pm_buffer_free(&loader.rules);
    if (status == PM_OK)
        *tokenizer = loader.tokenizer;
    else
        pm_tokenizer_destroy(loader.tokenizer);
    return status;
}

static pm_status load_file(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    char *json;
    size_t size;
    const int cause = pm_read_file(path, MAX_FILE_SIZE, &json, &size);
    if (cause)
        return cause == EFBIG ? too_large(error)
                              : pm_fail_io(error, cause, "read", "the tokenizer");
    const pm_status status = pm_tokenizer_parse(json, size, tokenizer, error);
    free(json);
    return status;
}

pm_status pm_tokenizer_load(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    if (!path || !tokenizer)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_tokenizer_load: a pointer is NULL");
    *tokenizer = NULL;

    char room[PATH_MAX];
    path = pm_tokenizer_path(path, room);
    pm_error cause;
    const pm_status status = load_file(path, tokenizer, &cause);
    if (status == PM_OK)
        return PM_OK;
    /* A long path loses its start, so that the cause still fits. */
    const size_t length = strlen(path), shown = 200;
    const size_t cut = length > shown ? length - shown : 0;
    size_t start = cut;
    while (cut && pm_utf8_is_continuation((uint8_t)path[start]))
        start++;
    return PM_FAIL(error, status, "%s%s: %s", cut ? "..." : "", path + start, cause.message);
}
