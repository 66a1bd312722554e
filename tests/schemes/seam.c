/* A scheme or a keyed function that is only added to its list works everywhere. */
#include "base/bytes.h"
#include "config/variants.h"
#include "schemes/green_list.h"
#include "support/dice.h"
#include "support/fixtures.h"

#include <philomark/philomark.h>

#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>

#define GREEN "algorithm: green_list\nprf: wide\nsecret_env: SECRET\ncontext_width: 2\n"

static void set_secret(void)
{
    setenv("SECRET", "000102030405060708090a0b0c0d0e0f", 1);
}

TestSuite(seam, .init = set_secret);

Test(seam, a_schemes_settings_are_read_checked_and_described)
{
    pm_config *config = config_from("green_share: 0.25\n" GREEN);
    char *json;
    MUST(pm_config_describe(config, &json, &error));
    cr_assert(
        strstr(json, "\"algorithm\": \"green_list\", \"green_share\": 0.25, \"prf\": \"wide\""),
        "%s", json);
    pm_string_destroy(json);
    pm_config_destroy(config);

    MUST_REFUSE(try_config(GREEN "green_share: 1", &error), PM_ERR_CONFIG, "above 0 and below 1");
    MUST_REFUSE(try_config(GREEN "green_shar: 1", &error), PM_ERR_CONFIG, "mean green_share?");
    MUST_REFUSE(try_config("{green_share: .2, green_share: .3}", &error), PM_ERR_CONFIG, "twice");
    MUST_REFUSE(try_config("algorithm: red", &error), PM_ERR_CONFIG,
                "gumbel, dual_key_gumbel or green_list");
}

Test(seam, a_setting_that_no_profiles_scheme_reads_is_refused)
{
    const char *const unread[] = {
        "{key: 7, green_share: 0.5}",
        "{key: 7, algorithm: green_list, alpha: 0.5}",
        "{key: 7, profiles: [{name: a, green_share: 0.5}, {name: b, algorithm: green_list}]}",
    };
    for (size_t i = 0; i < PM_COUNT(unread); i++)
        MUST_REFUSE(try_config(unread[i], &error), PM_ERR_CONFIG, "belongs to another algorithm");
    pm_config *config;
    const pm_override overrides[] = {{"key", "7"}, {"green_share", "0.5"}};
    MUST_REFUSE(pm_config_create(NULL, overrides, 2, &config, &error), PM_ERR_CONFIG,
                "green_share belongs");
    MUST(try_config("{key: 7, green_share: 0.5, "
                    "profiles: [{name: a}, {name: b, algorithm: green_list}]}",
                    &error));
}

/* Destroys `config`, whose fingerprint must be the hash of a ring of one with this `profile`. */
static void assert_hashes(pm_config *config, const char *profile)
{
    char json[1024], expected[PM_FINGERPRINT_SIZE], found[PM_FINGERPRINT_SIZE];
    snprintf(json, sizeof json,
             "{\"p_value_threshold\": 0.01, \"min_scored_tokens\": 32, \"profiles\": [{\"name\": "
             "\"default\", %s, \"tokenizer\": \"\", \"deduplicate_scores\": true, "
             "\"strip_token_ids\": [], \"exclusions\": \"\"}]}",
             profile);
    const char *salt = "philomark-fingerprint-v1";
    uint8_t hash[PM_FINGERPRINT_SIZE / 2];
    cr_assert(PKCS5_PBKDF2_HMAC(json, -1, (const uint8_t *)salt, (int)strlen(salt), 100000,
                                EVP_sha256(), sizeof hash, hash));
    pm_hex(expected, hash, sizeof hash);
    MUST(pm_config_fingerprint(config, found, &error));
    cr_assert_str_eq(found, expected, "%s", profile);
    pm_config_destroy(config);
}

Test(seam, a_new_setting_enters_the_fingerprint_only_when_it_leaves_its_default)
{
    assert_hashes(config_from("key: 7"), "\"key\": 7, \"algorithm\": \"gumbel\", \"alpha\": 0.1, "
                                         "\"prf\": \"philox\", \"context_width\": 4");
    assert_hashes(config_from("{key: 7, algorithm: green_list, green_share: 0.1}"),
                  "\"key\": 7, \"algorithm\": \"green_list\", "
                  "\"prf\": \"philox\", \"context_width\": 4");
    assert_hashes(config_from("{key: 7, algorithm: green_list, green_share: 0.5}"),
                  "\"key\": 7, \"algorithm\": \"green_list\", \"green_share\": 0.5, "
                  "\"prf\": \"philox\", \"context_width\": 4");
}

Test(seam, a_key_of_32_bytes_comes_whole_from_a_secret)
{
    /* HKDF-SHA256 of the secret, with the salt philomark-v2 and the info "default". */
    const pm_key key = {
        {0xbd951b02b476cd24, 0xcdbbb60bbb597529, 0x8c220ed48e0a5368, 0xfcc2a9e032e35f2c}};
    pm_config *config = config_from(GREEN), *alone;
    cr_assert_arr_eq(pm_config_mark(config)->keys, &key, sizeof key);
    MUST(pm_config_mark_alone(config, &alone, &error));
    pm_config_destroy(config);
    assert_hashes(alone, "\"key\": [13660854743129836836, 14824642759924217129, "
                         "10097649620596970344, 18213306623431237420], "
                         "\"algorithm\": \"green_list\", \"prf\": \"wide\", \"context_width\": 2");

    MUST_REFUSE(try_config("{prf: wide, key: 7}", &error), PM_ERR_KEY,
                "key is too short for prf wide");
    MUST_REFUSE(try_config("{prf: wide, secret_env: SECRET, algorithm: dual_key_gumbel}", &error),
                PM_ERR_CONFIG, "has no dual key");
}

Test(seam, a_scheme_or_a_keyed_function_that_is_only_detected_cannot_mark)
{
    const char *const settings[] = {"algorithm: green_list", "prf: wide"};
    for (size_t i = 0; i < PM_COUNT(settings); i++) {
        pm_config *config = config_from("{secret_env: SECRET, %s}", settings[i]);
        const char *name = strchr(settings[i], ' ');
        const pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
        const pm_draw_args draw = PM_DRAW_ARGS_INIT;
        pm_sampler *sampler;
        char *json;
        MUST_REFUSE(pm_sampler_create(config, &options, &sampler, &error), PM_ERR_CONFIG, name);
        MUST_REFUSE(pm_draw(config, &draw, NULL, 0, NULL, &error), PM_ERR_CONFIG, name);
        MUST_REFUSE(pm_config_export_vllm(config, &json, &error), PM_ERR_CONFIG, name);
        pm_config_destroy(config);
    }
}

Test(seam, the_scheme_decides_the_repeats_the_scores_and_the_tail)
{
    /* The context 1, 2 comes three times, and is followed by 3 in two of them. */
    const int32_t tokens[] = {1, 2, 3, 1, 2, 4, 1, 2, 3, 5, 6, 7};
    const bool counts[] = {0, 0, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1};
    pm_config *config = config_from(GREEN "green_share: 0.5");
    pm_detector *detector = detector_from(pm_config_retain(config));
    double scores[PM_COUNT(tokens)], sum = 0;
    MUST(pm_detector_token_scores(detector, 0, tokens, PM_COUNT(tokens), scores, &error));
    for (size_t i = 0; i < PM_COUNT(tokens); i++) {
        /* Brought to a mean and a variance of 1, a green token scores 2. */
        const bool green = counts[i] && is_green(pm_config_mark(config), tokens + i - 2);
        cr_assert(counts[i] ? scores[i] == 2 * green : isnan(scores[i]), "position %zu", i);
        sum += green;
    }
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_score(detector, tokens, PM_COUNT(tokens), &score, &error));
    cr_assert(score.num_scored_tokens == 9 && score.score == sum && sum > 0 && sum < 9);
    cr_assert_float_eq(log(score.p_value), log_binomial_tail(9, 0.5, sum), 1e-12);

    const double weights[PM_COUNT(tokens)] = {[2] = 1, [3] = 2};
    const pm_sequence weighted = {tokens, PM_COUNT(tokens), weights};
    MUST_REFUSE(pm_detector_examine(detector, &weighted, 1, 0, &score, &error), PM_ERR_ARGUMENT,
                "green_list takes no weights");

    MUST(pm_detector_score(detector, tokens, 1, &score, &error));
    cr_assert(score.num_scored_tokens == 0 && score.p_value == 1);
    pm_detector_destroy(detector);
    pm_config_destroy(config);
}

Test(seam, a_passage_is_found_under_any_scheme_of_a_ring)
{
    enum { COUNT = 2000, START = 700, END = 800 };
    pm_config *config = config_from("secret_env: SECRET\nactive: green\nprofiles: [{name: plain}, "
                                    "{name: green, algorithm: green_list, prf: wide}]");
    int32_t tokens[COUNT];
    dice seed = {1};
    for (size_t i = 0; i < COUNT; i++) {
        const bool forced = i >= START && i < END && !one_in(&seed, 3);
        do
            tokens[i] = roll(&seed, 50000);
        while (forced && !is_green(pm_config_mark(config), tokens + i - 4));
    }
    pm_detector *detector = detector_from(pm_config_retain(config));
    const pm_sequence sequence = {tokens, COUNT, NULL};
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_examine(detector, &sequence, 1, PM_DETECT_SPANS, &score, &error));
    cr_assert(score.profile == 1 && score.log10_p < -20 && score.n_spans == 1);
    cr_assert_float_eq((double)score.spans[0].token_start, START, 8);
    cr_assert_float_eq((double)score.spans[0].token_end, END, 8);
    pm_detector_destroy(detector);
    pm_config_destroy(config);
}
