/* Per-token scores of a text, for a report that was asked to show them. */
#ifndef PM_REPORT_SHADING_H
#define PM_REPORT_SHADING_H

#include <philomark/detect.h>
#include <philomark/text.h>

typedef struct shading {
    const pm_byte_range *offsets;
    const double *scores; /* NaN for a token that was not scored. */
    size_t count;
} shading;

typedef struct shader shader;

/* `config` must outlive the shader. */
pm_status shader_create(const pm_config *config, shader **created, pm_error *error);
void shader_destroy(shader *self);

/* Scores `text` under one profile. The result is valid until the next call. */
pm_status shader_score(shader *self, size_t profile, const char *text, size_t size, shading *result,
                       pm_error *error);

#endif
