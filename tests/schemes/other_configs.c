/* The settings and keys of the marks that we only detect. */
#include "config/keys.h"
#include "detect/texts.h"

#include <philomark/sampler.h>

#define SGLANG "algorithm: sglang_gumbel\n"
#define HASHED "algorithm: synthid_hashed\n"
#define TABLE "algorithm: synthid_table\n"

/* Every key of these tests holds these digits, and no message may. */
#define TELLTALE "7391"

TestSuite(other_configs, .init = scratch_enter, .fini = scratch_leave);

static void assert_refused(const char *yaml, const char *cause)
{
    pm_error error = {""};
    cr_assert_neq(try_config(yaml, &error), PM_OK, "%s", yaml);
    cr_expect(strstr(error.message, cause), "wanted \"%s\", got: %s", cause, error.message);
    cr_expect_null(strstr(error.message, TELLTALE), "%s", error.message);
}

static bool are_alike(const char *first, const char *second)
{
    char fingerprints[2][PM_FINGERPRINT_SIZE];
    for (size_t i = 0; i < 2; i++) {
        pm_config *config = config_from("%s", i ? second : first);
        MUST(pm_config_fingerprint(config, fingerprints[i], &error));
        pm_config_destroy(config);
    }
    return strcmp(fingerprints[0], fingerprints[1]) == 0;
}

Test(other_configs, a_bare_sglang_key_is_refused_from_every_source)
{
    const char *const keys[] = {"7391", "07391", "7391abcdef", "7391e5"};
    const char *const sources[] = {"key_file: key", "key_env: KEY", "key: 0x1\nkey_b_file: key",
                                   "key: 0x1\nkey_b_env: KEY"};
    for (size_t k = 0; k < PM_COUNT(keys); k++) {
        char yaml[200];
        write_text("key", keys[k]);
        setenv("KEY", keys[k], 1);
        for (size_t s = 0; s < PM_COUNT(sources) + 2; s++) {
            if (s < PM_COUNT(sources))
                snprintf(yaml, sizeof yaml, SGLANG "%s", sources[s]);
            else
                snprintf(yaml, sizeof yaml, "%s: %s\n" SGLANG, s % 2 ? "key" : "key: 0x1\nkey_b",
                         keys[k]);
            assert_refused(yaml, "0x");
            assert_refused(yaml, "SGLang");
        }
    }
}

Test(other_configs, mistakes_are_named_and_keys_are_not)
{
    write_text("secret", "00112233445566778899aabbccddeeff");
    write_text("words", "[7391, 7391x]");
    write_text("brackets", "[ ]");
    const char *const cases[][2] = {
        {SGLANG, "give one of key_file, key_env and key"},
        {SGLANG "secret_file: secret", "cannot serve algorithm sglang_gumbel"},
        {SGLANG "keys: [7391]", "cannot serve algorithm sglang_gumbel"},
        {SGLANG "key: 0x7391\nmixing_probability: 0.3", "needs a second key"},
        {SGLANG "key: 0x7391\nkey_b: 0x1\nmixing_probability: 1", "above 0 and below 1"},
        {SGLANG "key: 0x7391\nkey_b: 0x1\nkey_b_env: B", "are both given"},
        {SGLANG "key: 0x7391\nprf: blake2s-philox-v2", "prf belongs to another algorithm"},
        {SGLANG "key: 0x7391\nalpha: 0.1", "alpha belongs to another algorithm"},
        {"key: 7391\nkey_b: 0x7391", "key_b belongs to another algorithm"},
        {"keys: [7391]", "cannot serve algorithm gumbel"},
        {HASHED, "give one of keys_file, keys_env and keys"},
        {HASHED "key: 7391", "cannot serve algorithm synthid_hashed"},
        {HASHED "keys: [7391]\nkey: 1", "are both given"},
        {HASHED "keys: 7391", "must be a list"},
        {HASHED "keys: []", "must be a list"},
        {HASHED "keys: [1, 7391.5]", "item 2 of keys"},
        {HASHED "keys: [9223372036854775808]", "item 1 of keys"},
        {HASHED "keys: [-9223372036854775809]", "item 1 of keys"},
        {HASHED "keys: [7391, 5, 7391]", "keys 1 and 3 of the list are duplicates"},
        {HASHED "keys_file: words", "item 2 is not"},
        {HASHED "keys_file: brackets", "is empty"},
        {HASHED "keys_file: 7391, 5", "looks like a key"},
        {HASHED "keys_env: '[7391, 5]'", "looks like a key"},
        {HASHED "keys_env: (7391, 5)", "looks like a key"},
        {HASHED "key_file: 7391, 5", "looks like a key"},
        {SGLANG "key: 0x7391\nmax_probability: 0.9", "leave it out"},
        {HASHED "keys: [7391]\ncontext_history_size: 32", "leave it out"},
        {HASHED "keys: [7391]\nngram_len: 5", "write context_width"},
        {HASHED "keys: [7391]\nsampling_table: cpu", "belongs to another algorithm"},
        {TABLE "keys: [7391]", "sampling_table is missing"},
        {TABLE "keys: [7391]\nsampling_table: gpu", "must be cpu, cuda or a file"},
        {TABLE "keys: [7391]\nsampling_table: words", "byte 2 is neither"},
        {TABLE "keys: [7391]\nsampling_table: brackets", "has 0 entries"},
        {TABLE "keys: [7391]\nsampling_table: cuda\nsampling_table_size: 65537",
         "each kind of card"},
        {TABLE "keys: [7391]\nsampling_table: cpu\nsampling_table_seed: -1",
         "sampling_table_seed must"},
        {TABLE "keys: [7391, -58145]\nsampling_table: cpu", "duplicates modulo"},
    };
    for (size_t i = 0; i < PM_COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

Test(other_configs, a_list_has_a_limit)
{
    pm_buffer list = {0};
    for (int i = 0; i <= PM_MAX_LISTED_KEYS; i++)
        pm_buffer_printf(&list, "%d,", i);
    setenv("KEYS", list.data, 1);
    assert_refused(HASHED "keys_env: KEYS", "limit of 128 keys");
    char yaml[1000];
    snprintf(yaml, sizeof yaml, HASHED "keys: [%s]", list.data);
    assert_refused(yaml, "1 to 128 numbers");
    pm_buffer_free(&list);
}

Test(other_configs, a_list_of_keys_may_be_saved_in_any_usual_way)
{
    const char *const lists[] = {"654\n-9223372036854775808\n16\n",
                                 "\xEF\xBB\xBF[654, -9223372036854775808, 0x10]\r\n",
                                 "654,-9223372036854775808,16,"};
    for (size_t i = 0; i < PM_COUNT(lists); i++) {
        write_text("keys", lists[i]);
        cr_assert(
            are_alike(HASHED "keys_file: keys", HASHED "keys: [654, -9223372036854775808, 16]"));
    }
}

Test(other_configs, a_table_must_be_whole)
{
    const char *const yaml = TABLE "keys: [7391]\nsampling_table: table\nsampling_table_size: 4";
    write_text("table", "\xEF\xBB\xBF[0, 1,\r\n1, 1]\r\n");
    MUST(try_config(yaml, &error));
    write_text("table", "011");
    assert_refused(yaml, "has 3 entries, but sampling_table_size is 4");
    write_text("table", "01101");
    assert_refused(yaml, "has 5 entries");
    write_text("table", "1111");
    assert_refused(yaml, "every entry");
    write_bytes("table",
                "\xFF\xFE"
                "0\0"
                "1\0"
                "1\0"
                "1",
                10);
    assert_refused(yaml, "UTF-16LE");
}

Test(other_configs, the_fingerprint_covers_every_key_and_setting)
{
    write_text("one", "0110");
    write_text("two", "0111");
    const char *const pairs[][2] = {
        {SGLANG "key: 0x1", SGLANG "key: 0x1\nkey_b: 0x0"},
        {SGLANG "key: 0x1\nkey_b: 0x2", SGLANG "key: 0x1\nkey_b: 0x3"},
        {SGLANG "key: 0x1\nkey_b: 0x2", SGLANG "key: 0x1\nkey_b: 0x2\nmixing_probability: 0.3"},
        {HASHED "keys: [1, 2]", HASHED "keys: [2, 1]"},
        {TABLE "keys: [1]\nsampling_table: cpu", TABLE "keys: [1]\nsampling_table: cuda"},
        {TABLE "keys: [1]\nsampling_table: cpu",
         TABLE "keys: [1]\nsampling_table: cpu\nsampling_table_seed: 1"},
        {TABLE "keys: [1]\nsampling_table: one\nsampling_table_size: 4",
         TABLE "keys: [1]\nsampling_table: two\nsampling_table_size: 4"},
    };
    for (size_t i = 0; i < PM_COUNT(pairs); i++)
        cr_expect_not(are_alike(pairs[i][0], pairs[i][1]), "%s", pairs[i][1]);
}

Test(other_configs, a_description_hides_keys_and_reads_back)
{
    write_text("a", "0x7391");
    write_text("b", "0x17391");
    write_text("keys", "7391 5");
    const char *const yaml = "profiles: [{name: s, algorithm: sglang_gumbel, key_file: a, "
                             "key_b_file: b, mixing_probability: 0.3},"
                             "{name: t, algorithm: synthid_table, keys_file: keys, sampling_table: "
                             "cuda, sampling_table_seed: 18446744073709551615}]";
    pm_config *config = config_from("%s", yaml);
    char *json;
    MUST(pm_config_describe(config, &json, &error));
    cr_assert(are_alike(json, yaml));
    pm_string_destroy(json);
    pm_config_destroy(config);

    config =
        config_from("profiles: [{name: s, algorithm: sglang_gumbel, key: 0x7391, key_b: 0x7391},"
                    "{name: h, algorithm: synthid_hashed, keys: [7391]}]");
    MUST(pm_config_describe(config, &json, &error));
    cr_assert(!strstr(json, TELLTALE) && !strstr(json, "29585"));
    cr_assert(strstr(json, "\"key_b\": \"(hidden)\"") && strstr(json, "\"keys\": \"(hidden)\""));
    pm_string_destroy(json);
    pm_config_destroy(config);
}

/* In a ring, each profile scores as it does alone, whatever it inherits for the others' sake. */
Test(other_configs, profiles_of_every_scheme_share_a_ring)
{
    set_secret();
    const char *const alone[] = {VERSION2, SGLANG "key: 0x5\nkey_b: 0x9", SGLANG "key: 0x5",
                                 TABLE "keys: [1, 2]\nsampling_table: cpu", HASHED "keys: [1, 2]"};
    pm_detector *ring = detector_from(config_from(
        "prf: blake2s-philox-v2\nkeys: [1, 2]\nkey_b: 0x9\nsampling_table: cpu\nprofiles:\n"
        "- {name: ours, secret_env: SECRET}\n"
        "- {name: two, algorithm: sglang_gumbel, key: 0x5}\n"
        "- {name: one, algorithm: sglang_gumbel, key: 0x5, key_b: null}\n"
        "- {name: table, algorithm: synthid_table}\n"
        "- {name: hashed, algorithm: synthid_hashed}"));
    int32_t tokens[50];
    fill_unmarked(&(dice){6}, tokens, 50);
    for (size_t i = 0; i < PM_COUNT(alone); i++) {
        double in_ring[50], expected[50];
        pm_detector *detector = detector_from(config_from("%s", alone[i]));
        MUST(pm_detector_token_scores(ring, i, tokens, 50, in_ring, &error));
        MUST(pm_detector_token_scores(detector, 0, tokens, 50, expected, &error));
        cr_assert_arr_eq(in_ring + 4, expected + 4, 46 * sizeof *expected, "%s", alone[i]);
        pm_detector_destroy(detector);
    }
    pm_detector_destroy(ring);
}

Test(other_configs, marking_and_exporting_are_refused_by_name)
{
    const char *const configs[] = {SGLANG "key: 0x1", HASHED "keys: [1]",
                                   TABLE "keys: [1]\nsampling_table: cpu"};
    for (size_t i = 0; i < PM_COUNT(configs); i++) {
        pm_config *config = config_from("%s", configs[i]);
        const char *name = pm_config_mark(config)->scheme->name;
        pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
        options.vocab_size = 100;
        pm_sampler *sampler;
        char *json;
        MUST_REFUSE(pm_sampler_create(config, &options, &sampler, &error), PM_ERR_CONFIG, name);
        MUST_REFUSE(pm_config_export_vllm(config, &json, &error), PM_ERR_CONFIG, name);
        pm_config_destroy(config);
    }
}

Test(other_configs, a_list_is_short_by_the_bits_of_all_its_keys)
{
    for (int is_short = 0; is_short < 2; is_short++) {
        pm_config *config =
            config_from(HASHED "keys: [654, -400, 836, 123, %s]", is_short ? "340" : "340, 443");
        cr_assert_eq(pm_has_short_key(config->profiles), is_short);
        pm_config_destroy(config);
    }
}
