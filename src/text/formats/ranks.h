/*
 * Building a tokenizer from ranked runs of bytes, as tiktoken has them. They list no merges: any
 * two neighbours that spell a token join, the token of lowest rank first. A higher id is a higher
 * rank.
 */
#ifndef PM_TEXT_FORMATS_RANKS_H
#define PM_TEXT_FORMATS_RANKS_H

#include "text/formats/loader.h"

enum { PM_MAX_SPECIAL_TOKENS = 1 << 16 };

static inline pm_status pm_ranks_refuse_special_count(const pm_loader *loader)
{
    return PM_FAIL(loader->error, PM_ERR_LIMIT, "the special tokens pass the limit of 65,536");
}

/* In the order of their use. `count` is at least that of the ordinary tokens. */
pm_status pm_ranks_start(pm_loader *loader, size_t count);
pm_status pm_ranks_add_token(pm_loader *loader, pm_slice base64, int32_t id);
pm_status pm_ranks_derive_merges(pm_loader *loader);

/* It is picked out of a text if `is_sought`. Otherwise it can only be decoded. */
pm_status pm_ranks_add_special(pm_loader *loader, pm_slice spelling, int32_t id, bool is_sought);

/* The pattern is written for fancy-regex. What it does not match is dropped. */
pm_status pm_ranks_add_steps(pm_loader *loader, pm_slice pattern, bool has_nfc);

#endif
