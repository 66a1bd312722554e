/* Marks 20 tokens and scores them, through the public header alone. It is both C and C++. */
#include <philomark/philomark.h>

#include <stdio.h>
#include <string.h>

enum { VOCAB_SIZE = 16, LENGTH = 20 };

int main(void)
{
    const char *yaml = "key: 42";
    const float logits[VOCAB_SIZE] = {0};
    int32_t tokens[LENGTH];
    pm_error error;
    pm_config *config = NULL;
    pm_sampler *sampler = NULL;
    pm_detector *detector = NULL;
    pm_score score = PM_SCORE_INIT;
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.vocab_size = VOCAB_SIZE;

    int failed = pm_config_parse(yaml, strlen(yaml), NULL, &config, &error) ||
                 pm_sampler_create(config, &options, &sampler, &error) ||
                 pm_sampler_start(sampler, 0, NULL, &error);
    for (int i = 0; i < LENGTH && !failed; i++)
        failed = pm_sampler_next(sampler, 0, logits, &tokens[i], &error);
    failed = failed || pm_detector_create(config, &detector, &error) ||
             pm_detector_score(detector, tokens, LENGTH, &score, &error);

    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("%s %.4f\n", pm_verdict_string(score.verdict), score.score);
    pm_detector_destroy(detector);
    pm_sampler_destroy(sampler);
    pm_config_destroy(config);
    return failed;
}
