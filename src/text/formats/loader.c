/* Loading a tokenizer from a file of any format, which its first bytes tell. */
#include "text/formats/loader.h"

#include "base/gguf.h"
#include "base/tokenizer_files.h"

static bool record(pm_buffer *rules, pm_slice bytes)
{
    return pm_buffer_append(rules, &bytes.size, sizeof bytes.size) && pm_buffer_put(rules, bytes);
}

pm_status pm_load_record(pm_loader *loader, const char *key, pm_slice value)
{
    return pm_allocated(record(&loader->rules, pm_slice_of(key)) && record(&loader->rules, value),
                        loader->error);
}

pm_status pm_load_refuse_size(pm_error *error)
{
    return PM_FAIL(
        error, PM_ERR_LIMIT,
        "the tokenizer passes the limit of %d MiB; only a GGUF file on a disk may be larger",
        PM_MAX_TOKENIZER_SIZE >> 20);
}

/* It is a protocol buffer that starts with a piece: its spelling, and then its score. */
static bool is_sentencepiece(pm_slice file)
{
    const uint8_t *bytes = pm_bytes(file);
    return file.size > 4 && bytes[0] == 0x0A && bytes[2] == 0x0A && file.size > 4u + bytes[3] &&
           bytes[4 + bytes[3]] == 0x15;
}

static pm_status load_by_format(pm_loader *loader, const pm_tokenizer_source *source)
{
    const pm_slice file = source->file;
    if (file.size == 0)
        return PM_FAIL(loader->error, PM_ERR_FORMAT, "the tokenizer file is empty");
    if (pm_gguf_has_magic(file))
        return pm_load_gguf(loader, file);
    if (file.size > PM_MAX_TOKENIZER_SIZE)
        return pm_load_refuse_size(loader->error);
    if (pm_is_tiktoken(file))
        return pm_load_tiktoken(loader, source);
    if (is_sentencepiece(file))
        return PM_FAIL(loader->error, PM_ERR_UNSUPPORTED,
                       "a SentencePiece model is not supported; use the model's tokenizer.json, "
                       "which transformers writes with AutoTokenizer.from_pretrained(folder)"
                       ".save_pretrained(folder), or its GGUF file");
    if (pm_slice_starts(file, "version https://git-lfs"))
        return PM_FAIL(loader->error, PM_ERR_FORMAT,
                       "this is a Git LFS pointer; fetch the file with `git lfs pull`");
    return pm_load_json(loader, file);
}

pm_status pm_tokenizer_build(const pm_tokenizer_source *source, pm_tokenizer **tokenizer,
                             pm_error *error)
{
    *tokenizer = NULL;
    pm_loader loader = {calloc(1, sizeof(pm_tokenizer)), .error = error};
    PM_TRY(pm_allocated(loader.tokenizer != NULL, error));
    pm_status status = load_by_format(&loader, source);
    pm_buffer_free(&loader.pattern);
    loader.tokenizer->fingerprint =
        pm_fingerprint_create(loader.rules, loader.merges.items, loader.merges.count);
    if (status == PM_OK)
        status = pm_allocated(loader.tokenizer->fingerprint != NULL, error);
    if (status != PM_OK) {
        pm_tokenizer_destroy(loader.tokenizer);
        return status;
    }
    pm_load_shortcuts(loader.tokenizer);
    *tokenizer = loader.tokenizer;
    return PM_OK;
}

pm_status pm_tokenizer_parse(const char *json, size_t size, pm_tokenizer **tokenizer,
                             pm_error *error)
{
    if (!tokenizer || (!json && size > 0))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_tokenizer_parse: a pointer is NULL");
    return pm_tokenizer_build(&(pm_tokenizer_source){.file = {json, size}}, tokenizer, error);
}
