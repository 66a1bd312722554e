#include "shading.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

struct shader {
    const pm_config *config;
    pm_detector *detector;
    const char *tokenizer_path; /* One tokenizer is kept at a time. */
    pm_tokenizer *tokenizer;
    pm_encoder *encoder;
    double *scores;
};

pm_status shader_create(const pm_config *config, shader **created, pm_error *error)
{
    shader *self = calloc(1, sizeof *self);
    if (!self)
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory for the report");
    self->config = config;
    const pm_status status = pm_detector_create(config, &self->detector, error);
    if (status == PM_OK)
        *created = self;
    else
        free(self);
    return status;
}

static void drop_tokenizer(shader *self)
{
    pm_encoder_destroy(self->encoder);
    pm_tokenizer_destroy(self->tokenizer);
    self->encoder = NULL;
    self->tokenizer = NULL;
}

void shader_destroy(shader *self)
{
    if (!self)
        return;
    drop_tokenizer(self);
    pm_detector_destroy(self->detector);
    free(self->scores);
    free(self);
}

static pm_status use_tokenizer_of(shader *self, size_t profile, pm_error *error)
{
    pm_profile_info info = PM_PROFILE_INFO_INIT;
    PM_TRY(pm_config_get_profile(self->config, profile, &info, error));
    if (!info.tokenizer)
        return PM_FAIL(error, PM_ERR_CONFIG, "profile %s has no tokenizer", info.name);
    if (self->encoder && strcmp(info.tokenizer, self->tokenizer_path) == 0)
        return PM_OK;
    drop_tokenizer(self);
    self->tokenizer_path = info.tokenizer;
    PM_TRY(pm_tokenizer_load(info.tokenizer, &self->tokenizer, error));
    return pm_encoder_create(self->tokenizer, &self->encoder, error);
}

pm_status shader_score(shader *self, size_t profile, const char *text, size_t size, shading *result,
                       pm_error *error)
{
    const int32_t *tokens;
    PM_TRY(use_tokenizer_of(self, profile, error));
    PM_TRY(pm_encoder_encode(self->encoder, text, size, &tokens, &result->count, &result->offsets,
                             error));
    free(self->scores);
    result->scores = self->scores = calloc(result->count + 1, sizeof *self->scores);
    if (!self->scores)
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory for the report");
    return pm_detector_token_scores(self->detector, profile, tokens, result->count, self->scores,
                                    error);
}
