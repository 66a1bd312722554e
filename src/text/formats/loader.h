/* What the readers of the formats share, as they build a tokenizer. */
#ifndef PM_TEXT_FORMATS_LOADER_H
#define PM_TEXT_FORMATS_LOADER_H

#include "text/tokenizer.h"

typedef struct pm_loader {
    pm_tokenizer *tokenizer;
    const struct pm_document *document; /* While a JSON file is read. */
    bool is_format_2;                   /* That is a tokenizer.json of version 2.0. */
    bool leaves_bytes_to_model;         /* The latest component was the pre-tokenizer ByteLevel. */
    pm_buffer pattern;                  /* The latest that had to be respelled. */
    PM_ARRAY(pm_merge) merges;
    pm_buffer rules; /* Every setting that was read, for the fingerprint. */
    pm_error *error;
} pm_loader;

/* A file beside a tiktoken file: tokenizer_config.json, which comes first, or a script. */
typedef struct pm_companion {
    const char *name;
    pm_slice text;
} pm_companion;

typedef struct pm_tokenizer_source {
    pm_slice file;
    const pm_companion *companions;
    size_t n_companions;
} pm_tokenizer_source;

enum { PM_MAX_TOKENIZER_SIZE = 256 << 20 };

pm_status pm_load_refuse_size(pm_error *error);

/* pm_tokenizer_parse, for a file that may have companions. */
pm_status pm_tokenizer_build(const pm_tokenizer_source *source, pm_tokenizer **tokenizer,
                             pm_error *error);

/* Each fills a zeroed tokenizer, all but its fingerprint. */
pm_status pm_load_json(pm_loader *loader, pm_slice file);
pm_status pm_load_gguf(pm_loader *loader, pm_slice file);
pm_status pm_load_tiktoken(pm_loader *loader, const pm_tokenizer_source *source);

/* Reads decimal digits. A number past PM_MAX_TOKENS reads as that. */
static inline bool pm_load_whole_number(pm_slice digits, int32_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (!pm_is_digit(digits.data[i]))
            return false;
        *number = PM_MIN(*number * 10 + (digits.data[i] - '0'), PM_MAX_TOKENS);
    }
    return digits.size > 0;
}

/* Makes a setting count in the fingerprint, as the tokens and the merges always do. */
pm_status pm_load_record(pm_loader *loader, const char *key, pm_slice value);

/* Makes a whole tokenizer faster, with the same ids and offsets. */
void pm_load_shortcuts(pm_tokenizer *tokenizer);

#endif
