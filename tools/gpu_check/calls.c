#include "calls.h"

#include <stdlib.h>

/* Unaligned and dirty, as a caller's workspace may be. */
typedef struct workspace {
    void *memory;
    char *start;
    size_t size;
} workspace;

static void reserve(trial *t, pm_backend backend, workspace *w)
{
    const size_t offset = 1 + (size_t)t->cases % 200;
    if (backend == PM_BACKEND_CUDA) {
        require_cuda(t, cudaMalloc(&w->memory, offset + w->size));
        require_cuda(t, cudaMemset(w->memory, random_between(t, 0, 255), offset + w->size));
    } else {
        w->memory = require_memory(offset + w->size);
    }
    w->start = (char *)w->memory + offset;
}

/* On the CPU a failed row is also the call's result; the rows' statuses are compared instead. */
static void finish(trial *t, pm_backend backend, workspace *w, pm_status status)
{
    if (backend == PM_BACKEND_CUDA) {
        require(t, status);
        require_cuda(t, cudaDeviceSynchronize());
        require_cuda(t, cudaFree(w->memory));
    } else {
        require(t, status == PM_ERR_ROW ? PM_OK : status);
        free(w->memory);
    }
}

void mask_on(pm_backend backend, const mirror *m, pm_mask_args args)
{
    trial *t = m->trial;
    workspace w;
    if (backend == PM_BACKEND_CUDA)
        mirror_redirect(m, &args, sizeof args);
    args.backend = backend;
    require(t, pm_mask_workspace(&args, &w.size, &t->error));
    reserve(t, backend, &w);
    finish(t, backend, &w, pm_mask(&args, w.start, w.size, NULL, &t->error));
}

bool draw_on(pm_backend backend, const mirror *m, const pm_config *config, pm_draw_args args)
{
    trial *t = m->trial;
    workspace w;
    if (backend == PM_BACKEND_CUDA)
        mirror_redirect(m, &args, sizeof args);
    args.backend = backend;
    require(t, pm_draw_workspace(&args, &w.size, &t->error));
    reserve(t, backend, &w);
    const pm_status status = pm_draw(config, &args, w.start, w.size, NULL, &t->error);
    finish(t, backend, &w, status);
    return status == PM_OK;
}

void draft_on(pm_backend backend, const mirror *m, pm_draft_args args)
{
    trial *t = m->trial;
    workspace w;
    if (backend == PM_BACKEND_CUDA)
        mirror_redirect(m, &args, sizeof args);
    args.backend = backend;
    require(t, pm_draft_workspace(&args, &w.size, &t->error));
    reserve(t, backend, &w);
    finish(t, backend, &w, pm_draft(&args, w.start, w.size, NULL, &t->error));
}

bool compare_draws(mirror *m, pm_config *config, pm_draw_args args, int times)
{
    mirror_upload(m);
    const bool sound = draw_on(PM_BACKEND_SCALAR, m, config, args);
    for (int i = 0; i < times; i++) {
        draw_on(PM_BACKEND_CUDA, m, config, args);
        mirror_compare(m);
    }
    mirror_free(m);
    pm_config_destroy(config);
    return sound;
}

void compare_sound_draws(mirror *m, pm_config *config, pm_draw_args args)
{
    expect(m->trial, compare_draws(m, config, args, 1), "a row failed, and so showed nothing");
}
