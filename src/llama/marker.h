/* A llama_sampler that marks, in place of any of the four with which llama.cpp draws a token. */
#ifndef PM_LLAMA_MARKER_H
#define PM_LLAMA_MARKER_H

#include "llama/library.h"

#include <philomark/config.h>

/* Python passes these as numbers. */
typedef enum pm_llama_kind {
    PM_LLAMA_DIST = 0,
    PM_LLAMA_MIROSTAT = 1,
    PM_LLAMA_MIROSTAT_V2 = 2,
    PM_LLAMA_ADAPTIVE_P = 3
} pm_llama_kind;

/* The sampler to stand in for, and the arguments that it would have had. */
typedef struct pm_llama_draw {
    pm_llama_kind kind;
    uint32_t seed;
    float target;          /* mirostat's tau, or adaptive-p's target */
    float rate;            /* mirostat's eta, or adaptive-p's decay */
    int32_t vocab_size, m; /* of the first mirostat */
} pm_llama_draw;

/* What a marker needs of the program that it runs in. It keeps a copy. */
typedef struct pm_llama_host {
    pm_llama_library library;
    void (*warn)(const char *message); /* It is told when text is left unmarked. */
} pm_llama_host;

/* Marks with the active profile, and the advised opening unless that sets one. */
pm_status pm_llama_marker_create(const pm_config *config, const pm_llama_host *host,
                                 const pm_llama_draw *draw, pm_llama_sampler **sampler,
                                 pm_error *error);

#endif
