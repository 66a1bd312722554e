/* A tokenizer's steps that change the text. */
#ifndef PM_TEXT_STEPS_REWRITE_H
#define PM_TEXT_STEPS_REWRITE_H

#include "text/steps/editor.h"
#include "text/steps/nfc.h"

typedef enum pm_rewrite_kind {
    PM_REWRITE_NFC,
    PM_REWRITE_REPLACE,      /* Every `target` becomes `content`. */
    PM_REWRITE_PREPEND,      /* `content` goes in front, */
    PM_REWRITE_PREFIX,       /* or only if it is not there yet, */
    PM_REWRITE_PREFIX_FIRST, /* and then only for the piece that starts the input. */
} pm_rewrite_kind;

typedef struct pm_rewrite {
    pm_rewrite_kind kind;
    pm_buffer target, content; /* Neither is empty where it is used. */
} pm_rewrite;

/* Working memory for one thread. It starts zeroed. */
typedef struct pm_rewriter {
    pm_editor editor;
    pm_nfc nfc;
} pm_rewriter;

/*
 * Rewrites `text`, which is not empty, to itself or to bytes that the rewriter owns until its next
 * call. False if memory ran out.
 */
bool pm_rewriter_apply(pm_rewriter *rewriter, const pm_rewrite *rewrite, const pm_unicode *unicode,
                       bool starts_input, pm_slice *text);

void pm_rewriter_release(pm_rewriter *rewriter);

#endif
