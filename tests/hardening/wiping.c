/* No block that the library frees holds a key. The linker routes each free through this file. */
#include "config/variants.h"
#include "support/fixtures.h"

#include <philomark/philomark.h>

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>

#define SECRET "f0e1d2c3b4a5968778695a4b3c2d1e0f"

/* Eight bytes from each part of a key, in each of its forms. */
static uint64_t traces[16];
static size_t n_traces, n_sightings;

void __real_free(void *block);
void __wrap_free(void *block);

void __wrap_free(void *block)
{
    const size_t size = malloc_usable_size(block);
    for (size_t at = 0; at + sizeof *traces <= size; at++)
        for (size_t i = 0; i < n_traces; i++)
            n_sightings += memcmp((char *)block + at, &traces[i], sizeof *traces) == 0;
    __real_free(block);
}

static void watch_for_keys(const pm_profile *profile)
{
    memcpy(&traces[n_traces++], SECRET, sizeof *traces);
    for (size_t i = 0; i < profile->mark.prf->key_size / 8; i++) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRIu64, profile->key.limbs[i]);
        memcpy(&traces[n_traces++], digits, sizeof *traces);
        traces[n_traces++] = profile->key.limbs[i];
        traces[n_traces++] = profile->mark.keys[0].limbs[i];
    }
}

static void mark_and_detect(const pm_config *config)
{
    enum { VOCAB_SIZE = 200, LENGTH = 50 };
    static const float logits[VOCAB_SIZE];
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.vocab_size = VOCAB_SIZE;
    pm_sampler *sampler;
    int32_t tokens[LENGTH];
    MUST(pm_sampler_create(config, &options, &sampler, &error));
    MUST(pm_sampler_start(sampler, 0, NULL, &error));
    for (size_t i = 0; i < LENGTH; i++)
        MUST(pm_sampler_next(sampler, 0, logits, &tokens[i], &error));
    pm_sampler_destroy(sampler);

    pm_detector *detector;
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_create(config, &detector, &error));
    MUST(pm_detector_score(detector, tokens, LENGTH, &score, &error));
    cr_assert(score.is_watermarked);

    const pm_sequence text = {tokens, LENGTH, NULL};
    pm_group_set *set;
    pm_group *group;
    pm_group_evidence evidence;
    MUST(pm_group_set_create(detector, NULL, &set, &error));
    MUST(pm_group_set_examine(set, detector, &text, NULL, 1, &evidence, &error));
    MUST(pm_group_set_find(set, NULL, 0, &group, &error));
    MUST(pm_group_add(group, evidence, &error));
    pm_detector_destroy(detector);
    pm_group_set_destroy(set);
}

static void check_wiping(const char *prf)
{
    write_text("secret", SECRET);
    pm_config *first = config_from("{secret_file: secret, prf: %s}", prf);
    watch_for_keys(first->profiles);
    pm_config_destroy(first);

    pm_config *config = config_from("{secret_file: secret, prf: %s}", prf), *alone;
    char fingerprint[PM_FINGERPRINT_SIZE];
    MUST(pm_config_fingerprint(config, fingerprint, &error));
    MUST(pm_config_mark_alone(config, &alone, &error));
    mark_and_detect(config);
    pm_config_destroy(alone);
    pm_config_destroy(config);
    cr_assert_eq(n_sightings, 0);

    __wrap_free(strdup(SECRET));
    cr_assert_eq(n_sightings, 1, "the test must notice a block that is not wiped");
}

TestSuite(wiping, .init = scratch_enter, .fini = scratch_leave);

Test(wiping, under_version_1)
{
    check_wiping("philox");
}

Test(wiping, under_version_2)
{
    check_wiping("blake2s-philox-v2");
}

Test(wiping, of_other_engines_keys)
{
    write_text("keys", "5, 7391739173917391739");
    write_text("b", "0x1badc0ffee15900d");
    traces[n_traces++] = 7391739173917391739;
    traces[n_traces++] = 0x1badc0ffee15900d;
    memcpy(&traces[n_traces++], "73917391", sizeof *traces);
    memcpy(&traces[n_traces++], "1badc0ff", sizeof *traces);
    pm_config *config =
                  config_from("profiles: [{name: a, algorithm: synthid_hashed, keys_file: keys}, "
                              "{name: b, algorithm: sglang_gumbel, key: 0x1, key_b_file: b}]"),
              *variants;
    char fingerprint[PM_FINGERPRINT_SIZE];
    MUST(pm_config_fingerprint(config, fingerprint, &error));
    MUST(pm_config_vary(config, NULL, 0, &variants, &error));
    pm_config_destroy(config);
    pm_config_destroy(variants);
    cr_assert_eq(n_sightings, 0);
}
