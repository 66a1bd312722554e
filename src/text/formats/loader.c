/* Loading a tokenizer from a file of either format, which its first bytes tell. */
#include "text/formats/loader.h"

#include "base/files.h"
#include "base/gguf.h"

#include <errno.h>
#include <openssl/evp.h>
#include <sys/stat.h>

enum { MAX_FILE_SIZE = 256 << 20 };

static bool record(pm_buffer *rules, pm_slice bytes)
{
    return pm_buffer_append(rules, &bytes.size, sizeof bytes.size) && pm_buffer_put(rules, bytes);
}

pm_status pm_load_record(pm_loader *loader, const char *key, pm_slice value)
{
    return pm_allocated(record(&loader->rules, pm_slice_of(key)) && record(&loader->rules, value),
                        loader->error);
}

void pm_load_harmless_cuts(pm_tokenizer *tokenizer)
{
    if (tokenizer->n_steps < PM_MAX_STEPS &&
        pm_model_find_merge_seams(&tokenizer->model, &tokenizer->merge_seams))
        tokenizer->steps[tokenizer->n_steps++] =
            (pm_step){.kind = PM_STEP_SPLIT, .split.merge_seams = &tokenizer->merge_seams};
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

static pm_status too_large(pm_error *error)
{
    return PM_FAIL(
        error, PM_ERR_LIMIT,
        "the tokenizer passes the limit of %d MiB; only a GGUF file on a disk may be larger",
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
    const pm_slice file = {json, size};
    if (size > MAX_FILE_SIZE && !pm_gguf_has_magic(file))
        return too_large(error);

    pm_loader loader = {calloc(1, sizeof(pm_tokenizer)), .error = error};
    PM_TRY(pm_allocated(loader.tokenizer != NULL, error));
    pm_status status =
        (pm_gguf_has_magic(file) ? pm_load_gguf : pm_load_tokenizer_json)(&loader, file);
    if (status == PM_OK)
        status = pm_allocated(take_fingerprint(&loader), error);
    free(loader.merges.items);
    pm_buffer_free(&loader.pattern);
    pm_buffer_free(&loader.rules);
    if (status == PM_OK)
        *tokenizer = loader.tokenizer;
    else
        pm_tokenizer_destroy(loader.tokenizer);
    return status;
}

static pm_status load_metadata(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    pm_buffer start;
    pm_status status = pm_gguf_read(path, &start, error);
    if (status == PM_OK)
        status = pm_tokenizer_parse(start.data, start.size, tokenizer, error);
    pm_buffer_free(&start);
    return status;
}

static pm_status load_whole_file(const char *path, pm_tokenizer **tokenizer, pm_error *error)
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

static pm_status load_file(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    if (pm_gguf_is_file(path))
        return load_metadata(path, tokenizer, error);
    const pm_status status = load_whole_file(path, tokenizer, error);
    struct stat file;
    if ((status == PM_ERR_FORMAT || status == PM_ERR_LIMIT) &&
        pm_has_suffix(pm_slice_of(path), ".gguf") && stat(path, &file) == 0 &&
        S_ISREG(file.st_mode))
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "this is not a GGUF file; it may be a failed download or a Git LFS pointer");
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
    const bool was_folder = path == room;
    const char *hint = was_folder && status == PM_ERR_IO
                           ? "; for a GGUF model, name the file and not its folder"
                           : "";
    return PM_FAIL(error, status, "%s%s: %s%s", cut ? "..." : "", path + start, cause.message,
                   hint);
}
