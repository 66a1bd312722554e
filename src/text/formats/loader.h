/* What the readers of the formats share, as they build a tokenizer. */
#ifndef PM_TEXT_FORMATS_LOADER_H
#define PM_TEXT_FORMATS_LOADER_H

#include "text/tokenizer.h"

typedef struct pm_loader {
    pm_tokenizer *tokenizer;
    const struct pm_document *document; /* While a tokenizer.json is read. */
    bool is_format_2;                   /* That file is of version 2.0. */
    pm_buffer pattern;                  /* The latest that had to be respelled. */
    PM_ARRAY(pm_merge) merges;
    pm_buffer rules; /* Every setting that was read, for the fingerprint. */
    pm_error *error;
} pm_loader;

/* Each fills a zeroed tokenizer, all but its fingerprint. */
pm_status pm_load_tokenizer_json(pm_loader *loader, pm_slice file);
pm_status pm_load_gguf(pm_loader *loader, pm_slice file);

/* Makes a setting count in the fingerprint, as the tokens and the merges always do. */
pm_status pm_load_record(pm_loader *loader, const char *key, pm_slice value);

/* SentencePiece takes a whole text as one word. Cutting it where no merge can cross changes no
 * id, and lets the cache work. */
void pm_load_harmless_cuts(pm_tokenizer *tokenizer);

#endif
