/* Added tokens, which are picked out of a text before it is split. */
#ifndef PM_TEXT_STEPS_ADDED_H
#define PM_TEXT_STEPS_ADDED_H

#include "base/array.h"
#include "text/unicode/byte_pairs.h"
#include "text/unicode/properties.h"

#include <philomark/text.h>

typedef struct pm_added_token {
    pm_buffer content; /* Not empty. */
    int32_t id;
    bool single_word;    /* It matches only where no word touches it. */
    bool lstrip, rstrip; /* It swallows the white space on that side. */
} pm_added_token;

/* It starts zeroed, and owns the tokens' contents. */
typedef struct pm_added_set {
    PM_ARRAY(pm_added_token) tokens;
    pm_byte_pairs openings; /* What a match can start with. */
    uint8_t initials[256];  /* The first bytes of those. */
    size_t n_initials;
    bool as_llama_cpp; /* Longer tokens go first, wherever they are, and only ASCII is swallowed. */
} pm_added_set;

/* Adds `token` with a copy of `content`. False if memory ran out. */
bool pm_added_set_add(pm_added_set *set, pm_added_token token, pm_slice content);

/* Readies the set once it has its tokens. Returns one whose content another shares, or NULL. */
const pm_added_token *pm_added_set_finish(pm_added_set *set);

void pm_added_set_release(pm_added_set *set);

/* A search through one text. All but `text` starts zeroed. */
typedef struct pm_added_search {
    pm_slice text;
    size_t at;
    pm_byte_range bytes; /* Of the latest match, with the white space that it swallowed. */
    size_t size;         /* With `as_llama_cpp`, that of the longest token in the text. */
} pm_added_search;

/*
 * The next match, leftmost and then longest, or NULL. With `as_llama_cpp`, only the longest tokens
 * in the text match, and what lies between them needs a search of its own.
 */
const pm_added_token *pm_added_next(const pm_added_set *set, const pm_unicode *unicode,
                                    pm_added_search *search);

#endif
