/* Files as earlier releases stored them. Add to tests/released, but never change what is there. */
#include "texts.h"

Test(samples, the_first_config_secret_and_exclusions_still_give_their_result)
{
    pm_config *config;
    MUST(pm_config_load(PM_SOURCE_DIR "/tests/released/0.1.0/stored/config/philomark.yaml", &config,
                        &error));
    const pm_mark scheme = *pm_config_mark(config);
    cr_assert_eq(scheme.keys[0].limbs[0], UINT64_C(0xbb4792f53d284178));
    pm_detector *detector = detector_from(config);

    /* The exclusions were learned from five copies of the first 12 of these ids. */
    int32_t tokens[40];
    double scores[40], total = 0;
    for (int32_t i = 0; i < 12; i++)
        tokens[i] = 100 + i;
    mark(&(dice){1}, scheme.keys[0].limbs[0], tokens, 12, 40, 16);
    reference_scores(&scheme, tokens, 40, scores);
    for (size_t i = 12; i < 40; i++)
        total += scores[i];
    const pm_score score = examine(detector, tokens, 40, NULL, 0);
    cr_assert_str_eq(score.profile_name, "current");
    cr_assert(score.is_watermarked && score.num_scored_tokens == 28);
    cr_assert_float_eq(score.score, total, 1e-10);
    pm_detector_destroy(detector);
}
