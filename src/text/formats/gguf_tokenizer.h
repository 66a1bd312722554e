/* Building a tokenizer from the metadata of a GGUF file, so that its ids are llama.cpp's. */
#ifndef PM_TEXT_FORMATS_GGUF_TOKENIZER_H
#define PM_TEXT_FORMATS_GGUF_TOKENIZER_H

#include "base/gguf.h"
#include "text/formats/gguf_families.h"
#include "text/formats/loader.h"

/* The entries that decide the ids. Each has been checked for its type, or else is zeroed. */
typedef struct pm_gguf_settings {
    pm_gguf_entry model, pre, tokens, token_type, scores, merges, add_space_prefix, prepend_scheme;
    pm_gguf_entry name, split_no, split_count;
    const pm_gguf_entries *all; /* Unchecked. */
} pm_gguf_settings;

/* The parts, in the order in which they must be read. */
pm_status pm_load_gguf_tokens(pm_loader *loader, const pm_gguf_settings *settings);
pm_status pm_load_gguf_special_tokens(pm_loader *loader, const pm_gguf_settings *settings);
pm_status pm_load_gguf_merges(pm_loader *loader, const pm_gguf_settings *settings,
                              pm_gguf_kind kind);

/* For a token that takes the square of its size in time, to load or to search for. */
static inline pm_status pm_load_gguf_check_size(pm_slice spelling, pm_error *error)
{
    if (spelling.size <= 1024)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_LIMIT, "the token %s passes the limit of 1,024 bytes",
                   pm_quote(spelling).text);
}

#endif
