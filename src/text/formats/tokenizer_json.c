#include "text/formats/tokenizer_json.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 256 << 20 };

pm_status pm_load_check_type(const pm_loader *loader, const pm_value *value, pm_value_type type,
                             const char *what)
{
    static const char *const names[] = {"null",     "true or false", "a number",
                                        "a string", "an array",      "an object"};
    if (value->type == type)
        return PM_OK;
    return PM_REFUSE(loader, value, PM_ERR_FORMAT, "%s must be %s, not %s", what, names[type],
                     names[value->type]);
}

static bool record(pm_buffer *rules, pm_slice bytes)
{
    return pm_buffer_append(rules, (pm_slice){(const uint8_t *)&bytes.size, sizeof bytes.size}) &&
           pm_buffer_append(rules, bytes);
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
    return *member ? PM_OK : PM_REFUSE(loader, object, PM_ERR_FORMAT, "\"%s\" is missing", key);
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
    const pm_slice merges = {(const uint8_t *)loader->merges.items,
                             loader->merges.count * sizeof(pm_merge)};
    bool recorded = record(rules, merges);
    for (int32_t id = 0; recorded && id < pm_tokenizer_vocab_size(tokenizer); id++)
        recorded = PM_PUSH(*rules, model->vocabulary.entries.items[id].in_model) &&
                   record(rules, pm_vocabulary_spelling(&model->vocabulary, id));
    return recorded &&
           EVP_Digest(rules->items, rules->count, tokenizer->fingerprint, NULL, EVP_sha256(), NULL);
}

static pm_status read_sections(pm_loader *loader)
{
    const pm_value *root = loader->document->values.items;
    if (root->type != PM_VALUE_OBJECT || !pm_value_find(loader->document, root, "model") ||
        pm_value_find(loader->document, root, "model")->type != PM_VALUE_OBJECT)
        return PM_REFUSE(loader, root, PM_ERR_FORMAT,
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
    pm_status status = pm_document_parse(&document, (pm_slice){(const uint8_t *)json, size}, error);
    if (status == PM_OK)
        status = read_sections(&loader);
    pm_document_release(&document);
    free(loader.merges.items);
    free(loader.rules.items);
    if (status == PM_OK)
        *tokenizer = loader.tokenizer;
    else
        pm_tokenizer_destroy(loader.tokenizer);
    return status;
}

static pm_status unreadable(pm_error *error)
{
    char reason[128] = "";
    strerror_r(errno, reason, sizeof reason);
    return PM_FAIL(error, PM_ERR_IO, "cannot read the tokenizer: %s", reason);
}

/* The file may be a pipe, whose size is not known. */
static pm_status read_all(int file, pm_buffer *contents, pm_error *error)
{
    struct stat about;
    if (fstat(file, &about) != 0)
        return unreadable(error);
    for (size_t size = (size_t)about.st_size; size <= MAX_FILE_SIZE;) {
        PM_TRY(pm_allocated(PM_GROW(*contents, size + 1), error));
        const ssize_t got =
            read(file, contents->items + contents->count, contents->capacity - contents->count);
        if (got == 0)
            return PM_OK;
        if (got < 0 && errno != EINTR)
            return unreadable(error);
        contents->count += (size_t)PM_MAX(got, 0);
        size = contents->count;
    }
    return too_large(error);
}

static pm_status load_file(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return unreadable(error);
    pm_buffer contents = {0};
    pm_status status = read_all(file, &contents, error);
    close(file);
    if (status == PM_OK)
        status = pm_tokenizer_parse((const char *)contents.items, contents.count, tokenizer, error);
    free(contents.items);
    return status;
}

pm_status pm_tokenizer_load(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    if (!path || !tokenizer)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_tokenizer_load: a pointer is NULL");
    *tokenizer = NULL;

    char inside[PATH_MAX + sizeof "/tokenizer.json"];
    struct stat about;
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode)) {
        const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
        snprintf(inside, sizeof inside, "%s%stokenizer.json", path, slash);
        path = inside;
    }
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
