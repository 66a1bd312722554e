/*
 * A tiktoken file: a token in Base64 and its rank on each line. The pattern and the special tokens
 * come from tokenizer_config.json and from the model's script beside it.
 */
#include "base/tokenizer_files.h"
#include "text/formats/ranks.h"
#include "text/formats/script.h"
#include "text/formats/tokenizer_json.h"

typedef struct reader {
    pm_loader *loader;
    int32_t n_ranks;
    int32_t n_special, lowest_special;
    bool config_lists_special;
    pm_buffer pattern;
    const char *pattern_file; /* The name of the one that gave it, or NULL. */
    bool has_nfc;
} reader;

static pm_status in_file(const char *name, pm_status status, pm_error *error)
{
    if (status == PM_OK || !error)
        return status;
    const pm_error cause = *error;
    return PM_FAIL(error, status, "%.64s beside it: %s", name, cause.message);
}

static pm_status on_line(size_t line, pm_status status, pm_error *error)
{
    if (status == PM_OK || !error)
        return status;
    const pm_error cause = *error;
    return PM_FAIL(error, status, "line %zu: %s", line, cause.message);
}

static pm_status read_line(reader *r, pm_slice line)
{
    size_t size = 0;
    while (size < line.size && !pm_is_space(line.data[size]))
        size++;
    int32_t rank;
    if (!pm_load_whole_number(pm_slice_trim_start(pm_slice_after(line, size)), &rank))
        return PM_FAIL(r->loader->error, PM_ERR_FORMAT,
                       "expected a token in Base64 and its rank; the file may be cut short");
    r->n_ranks++;
    return pm_ranks_add_token(r->loader, pm_slice_part(line, 0, size), rank);
}

static pm_status read_ranks(reader *r, pm_slice file)
{
    const size_t n_newlines = PM_MIN(pm_slice_count(file, '\n'), file.size / strlen("IQ== 0"));
    PM_TRY(pm_ranks_start(r->loader, n_newlines + 1));
    for (size_t number = 1; file.size > 0; number++) {
        const char *newline = memchr(file.data, '\n', file.size);
        const size_t size = newline ? (size_t)(newline + 1 - file.data) : file.size;
        const pm_slice line = pm_slice_trim(pm_slice_part(file, 0, size));
        if (line.size > 0)
            PM_TRY(on_line(number, read_line(r, line), r->loader->error));
        file = pm_slice_after(file, size);
    }
    return pm_ranks_derive_merges(r->loader);
}

static bool is_special(const reader *r, int32_t id)
{
    const pm_vocabulary *vocabulary = &r->loader->tokenizer->model.vocabulary;
    return pm_vocabulary_has(vocabulary, id) && vocabulary->entries.items[id].is_added;
}

/* The first name that an id gets is the one that counts. */
static pm_status add_special(reader *r, pm_slice spelling, int32_t id)
{
    if (is_special(r, id))
        return PM_OK;
    r->lowest_special = r->n_special > 0 ? PM_MIN(r->lowest_special, id) : id;
    if (++r->n_special > PM_MAX_SPECIAL_TOKENS)
        return pm_ranks_refuse_special_count(r->loader);
    return pm_ranks_add_special(r->loader, spelling, id, true);
}

static pm_status set_pattern(reader *r, pm_slice pattern, const char *file)
{
    if (r->pattern_file && !pm_slice_equal(pattern, pm_buffer_slice(&r->pattern)))
        return PM_FAIL(r->loader->error, PM_ERR_FORMAT, "its pattern differs from that of %.64s",
                       r->pattern_file);
    r->pattern_file = file;
    r->pattern.size = 0;
    return pm_allocated(pm_buffer_put(&r->pattern, pattern), r->loader->error);
}

/* tiktoken has no use for an added token's flags. */
static pm_status read_config_members(reader *r, const pm_value *root)
{
    pm_loader *loader = r->loader;
    const pm_value *pattern, *tokens;
    PM_TRY(pm_load_check_type(loader, root, PM_VALUE_OBJECT, "the file"));
    PM_TRY(pm_load_optional(loader, root, "pat_str", PM_VALUE_STRING, &pattern));
    if (pattern)
        PM_TRY(set_pattern(r, pm_load_text(loader, pattern), PM_TOKENIZER_CONFIG));
    PM_TRY(pm_load_optional(loader, root, "added_tokens_decoder", PM_VALUE_OBJECT, &tokens));
    r->config_lists_special = tokens != NULL;
    if (!tokens)
        return PM_OK;
    PM_EACH_KEY (key, tokens) {
        const pm_value *content;
        int32_t id;
        if (!pm_load_whole_number(pm_load_text(loader, key), &id))
            return PM_LOAD_FAIL(loader, key, PM_ERR_FORMAT, "an id must be a whole number from 0");
        PM_TRY(pm_load_check_type(loader, key + 1, PM_VALUE_OBJECT, "an added token"));
        PM_TRY(pm_load_required(loader, key + 1, "content", PM_VALUE_STRING, &content));
        PM_TRY(add_special(r, pm_load_text(loader, content), id));
    }
    return PM_OK;
}

static pm_status read_config(reader *r, pm_slice text)
{
    pm_document document;
    r->loader->document = &document;
    pm_status status = pm_document_parse(&document, text, r->loader->error);
    if (status == PM_OK)
        status = read_config_members(r, document.values.items);
    pm_document_release(&document);
    r->loader->document = NULL;
    return status;
}

/* Kimi reserves `count` ids, and names after its id each one that the config leaves out. */
static pm_status add_kimi_special(reader *r, int32_t count)
{
    for (int32_t id = r->n_ranks; id < r->n_ranks + count; id++) {
        char name[sizeof "<|reserved_token_-2147483648|>"];
        snprintf(name, sizeof name, "<|reserved_token_%d|>", id);
        PM_TRY(add_special(r, pm_slice_of(name), id));
    }
    return PM_OK;
}

static pm_status add_qwen_special(reader *r, int32_t id, int32_t n_extras)
{
    static const char *const names[] = {"<|endoftext|>", "<|im_start|>", "<|im_end|>"};
    for (size_t i = 0; i < PM_COUNT(names); i++)
        PM_TRY(add_special(r, pm_slice_of(names[i]), id++));
    for (int32_t i = 0; i < n_extras; i++) {
        char name[sizeof "<|extra_-2147483648|>"];
        snprintf(name, sizeof name, "<|extra_%d|>", i);
        PM_TRY(add_special(r, pm_slice_of(name), id++));
    }
    return PM_OK;
}

/* Special tokens may follow a few unused ids. After many, ranks are missing. */
static pm_status check_gap(const reader *r)
{
    enum { MAX_UNUSED_IDS = 256 };
    if (r->n_special == 0 || r->lowest_special <= r->n_ranks + MAX_UNUSED_IDS)
        return PM_OK;
    return PM_FAIL(r->loader->error, PM_ERR_FORMAT,
                   "the special tokens start at %d, but there are %d ranks, which may be cut short",
                   r->lowest_special, r->n_ranks);
}

/* Two scripts are known by their wording. Any other must leave its special tokens to the config. */
static pm_status add_script_special(reader *r, pm_slice script)
{
    int32_t first, count;
    if (pm_slice_find(script, "<|reserved_token_{i}|>") &&
        pm_script_number(script, "num_reserved_special_tokens = ", &count)) {
        int32_t n_more = 0;
        pm_script_number(script, "self.num_reserved_special_tokens + ", &n_more);
        return add_kimi_special(r, count + n_more);
    }
    if (pm_script_number(script, "SPECIAL_START_ID = ", &first) &&
        (pm_script_number(script, "<|extra_{i}|>\" for i in range(", &count) ||
         pm_script_number(script, "<|extra_{i}|>' for i in range(", &count)))
        return add_qwen_special(r, first, count);
    if (r->config_lists_special || !pm_slice_find(script, "special_tokens"))
        return PM_OK;
    return PM_FAIL(r->loader->error, PM_ERR_UNSUPPORTED,
                   "its special tokens are not known, and Python is never run; list them as "
                   "\"added_tokens_decoder\" in " PM_TOKENIZER_CONFIG);
}

static pm_status read_normalization(reader *r, pm_slice script)
{
    if (pm_slice_find(script, "normalize(\"NFC\"") || pm_slice_find(script, "normalize('NFC'"))
        r->has_nfc = true;
    else if (pm_slice_find(script, "unicodedata.normalize"))
        return PM_FAIL(r->loader->error, PM_ERR_UNSUPPORTED,
                       "a normalization other than NFC is not supported; use a tokenizer.json");
    return PM_OK;
}

static pm_status read_script(reader *r, pm_companion file)
{
    if (pm_utf8_valid_prefix(file.text) < file.text.size)
        return PM_FAIL(r->loader->error, PM_ERR_FORMAT, "not UTF-8 text");
    pm_buffer *pattern = &r->loader->pattern;
    pm_buffer_clear(pattern);
    PM_TRY(pm_script_pattern(file.text, pattern, r->loader->error));
    if (pattern->size == 0) /* The script is not about this tokenizer. */
        return PM_OK;
    PM_TRY(set_pattern(r, pm_buffer_slice(pattern), file.name));
    PM_TRY(read_normalization(r, file.text));
    return add_script_special(r, file.text);
}

static pm_status read_files(reader *r, const pm_tokenizer_source *source)
{
    pm_error *error = r->loader->error;
    PM_TRY(read_ranks(r, source->file));
    for (size_t i = 0; i < source->n_companions; i++) {
        const pm_companion file = source->companions[i];
        const bool is_config = strcmp(file.name, PM_TOKENIZER_CONFIG) == 0;
        PM_TRY(in_file(file.name, is_config ? read_config(r, file.text) : read_script(r, file),
                       error));
        PM_TRY(check_gap(r));
    }
    if (!r->pattern_file)
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "a tiktoken file does not hold its pattern, and no file beside it does; put "
                       "the model's " PM_TOKENIZER_SCRIPTS " there, or use its tokenizer.json");
    return in_file(r->pattern_file,
                   pm_ranks_add_steps(r->loader, pm_buffer_slice(&r->pattern), r->has_nfc), error);
}

pm_status pm_load_tiktoken(pm_loader *loader, const pm_tokenizer_source *source)
{
    reader r = {.loader = loader};
    const pm_status status = read_files(&r, source);
    pm_buffer_free(&r.pattern);
    return status;
}
