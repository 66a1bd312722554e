/* A tokenizer's steps that change the text. */
#ifndef PM_TEXT_STEPS_REWRITE_H
#define PM_TEXT_STEPS_REWRITE_H

#include "text/steps/charsmap.h"
#include "text/steps/forms.h"
#include "text/steps/pattern.h"

typedef enum pm_rewrite_kind {
    PM_REWRITE_NORMAL_FORM,
    PM_REWRITE_CHARSMAP,
    PM_REWRITE_LOWER_CASE,
    PM_REWRITE_BYTE_LEVEL,      /* Each byte becomes the character that stands for it. */
    PM_REWRITE_STRIP,           /* White space goes from the ends. */
    PM_REWRITE_REPLACE,         /* Every `target` becomes `content`. */
    PM_REWRITE_REPLACE_RUNS,    /* The same, taking along any repeats of the target's last byte. */
    PM_REWRITE_REPLACE_MATCHES, /* Every match of `pattern` becomes `content`. */
    PM_REWRITE_LEFT_TO_MODEL,   /* Nothing changes, as the model reads `target` as `content`. */
    PM_REWRITE_JOIN_WORDS,      /* White space goes, and each later word starts with `content`. */
    PM_REWRITE_PREPEND,         /* `content` goes in front. */
    PM_REWRITE_PREFIX,          /* The same, unless `content` or a `target` is there already. */
    PM_REWRITE_PREFIX_FIRST,    /* The same, but only for a piece that has a head. */
} pm_rewrite_kind;

typedef struct pm_rewrite {
    pm_rewrite_kind kind;
    pm_buffer target, content; /* A replaced `target` is not empty. */
    pm_pattern *pattern;
    pm_charsmap *charsmap;
    pm_form form;
    bool strips_start, strips_end;
    bool keeps_first; /* The first piece stays the first, whatever its start stems from. */
} pm_rewrite;

void pm_rewrite_release(pm_rewrite *rewrite);

/* Working memory for one thread and one rewrite. It starts zeroed. */
typedef struct pm_rewriter {
    pm_editor editor;
    pm_normalizer normalizer;
    pm_matcher matcher;
} pm_rewriter;

/*
 * Rewrites `piece`, which is not empty, to itself or to bytes that the rewriter owns until its next
 * call. Nothing may be left of it.
 */
pm_status pm_rewriter_apply(pm_rewriter *rewriter, const pm_rewrite *rewrite,
                            const pm_unicode *unicode, pm_piece *piece, pm_error *error);

void pm_rewriter_release(pm_rewriter *rewriter);

#endif
