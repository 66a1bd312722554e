/* Configs of `blake2s-philox-v2`: what they refuse, and that all of the longer key counts. */
#include "config/variants.h"
#include "support/fixtures.h"

#include <stdlib.h>

#define PRF "prf: blake2s-philox-v2"
#define RAW_KEY "13579246801357924680"
#define RING "secret_env: SECRET\nprofiles: [{name: old}, {name: new, " PRF "}]\n"

static void enter(void)
{
    scratch_enter();
    setenv("SECRET", "000102030405060708090a0b0c0d0e0f", 1);
}

TestSuite(version2, .init = enter, .fini = scratch_leave);

static void assert_refuses_raw_key(pm_status status, const pm_error *error)
{
    cr_assert_eq(status, PM_ERR_KEY, "%s", error->message);
    cr_assert(strstr(error->message, "a raw key has 64 bits") &&
                  strstr(error->message, "Give secret_file or secret_env") &&
                  !strstr(error->message, "1357924"),
              "%s", error->message);
}

Test(version2, a_raw_key_is_refused_from_every_source)
{
    write_text("raw", RAW_KEY);
    setenv("RAW", RAW_KEY, 1);
    write_text("sound.yaml", "{secret_env: SECRET, " PRF "}");
    const pm_override sources[] = {{"key", RAW_KEY}, {"key_file", "raw"}, {"key_env", "RAW"}};
    const char *const around[][2] = {
        {PRF "\n", ""},
        {"profiles: [{name: old}, {name: new, " PRF "}]\n", ""}, /* inherited, and not active */
        {"{secret_env: SECRET, " PRF ", profiles: [{name: a}, {name: b, ", "}]}"},
    };
    for (size_t i = 0; i < PM_COUNT(sources); i++) {
        pm_error error = {""};
        for (size_t place = 0; place < PM_COUNT(around); place++) {
            char yaml[200];
            snprintf(yaml, sizeof yaml, "%s%s: %s%s", around[place][0], sources[i].name,
                     sources[i].value, around[place][1]);
            assert_refuses_raw_key(try_config(yaml, &error), &error);
        }
        pm_config *config;
        assert_refuses_raw_key(pm_config_create("sound.yaml", &sources[i], 1, &config, &error),
                               &error);
    }
}

Test(version2, the_dual_key_is_refused)
{
    MUST_REFUSE(try_config("algorithm: dual_key_gumbel\n" RING, &error), PM_ERR_CONFIG,
                "profile \"new\": prf blake2s-philox-v2 has no dual key, since");
}

Test(version2, only_a_profile_of_version_1_is_exported_to_vllm)
{
    char *json;
    pm_config *config = config_from(RING "active: new");
    MUST_REFUSE(pm_config_export_vllm(config, &json, &error), PM_ERR_CONFIG,
                "vLLM's own watermark knows only prf philox");
    cr_assert_null(json);
    pm_config_destroy(config);

    char *without_ring;
    config = config_from(RING "active: old");
    MUST(pm_config_export_vllm(config, &json, &error));
    pm_config_destroy(config);
    config = config_from("secret_env: SECRET");
    MUST(pm_config_export_vllm(config, &without_ring, &error));
    pm_config_destroy(config);
    cr_assert_str_eq(json, without_ring);
    pm_string_destroy(json);
    pm_string_destroy(without_ring);
}

static void assert_has_the_plain_mark(const pm_config *config)
{
    pm_config *plain = config_from("{secret_env: SECRET, " PRF "}");
    const pm_mark *expected = pm_config_mark(plain), *found = pm_config_mark(config);
    cr_assert(found->prf == expected->prf && found->version == PM_PRF_V2);
    cr_assert_arr_eq(found->keys, expected->keys, sizeof found->keys);
    pm_config_destroy(plain);
}

Test(version2, the_whole_key_survives_a_ring_a_description_and_a_copy_of_the_mark)
{
    setenv("RAW", RAW_KEY, 1);
    pm_config *ring =
        config_from("key_env: RAW\nactive: new\n"
                    "profiles: [{name: old}, {name: new, secret_env: SECRET, " PRF "}]");
    assert_has_the_plain_mark(ring);

    char *json;
    MUST(pm_config_describe(ring, &json, &error));
    pm_config *rebuilt = config_from("%s", json), *alone;
    assert_has_the_plain_mark(rebuilt);

    MUST(pm_config_mark_alone(ring, &alone, &error));
    assert_has_the_plain_mark(alone);

    pm_string_destroy(json);
    pm_config_destroy(alone);
    pm_config_destroy(rebuilt);
    pm_config_destroy(ring);
}

/* Checkpoints store the fingerprint, so its value may never change. */
Test(version2, the_fingerprint_is_fixed_and_follows_every_part_of_the_key)
{
    pm_config *config = config_from(RING);
    char plain[PM_FINGERPRINT_SIZE], changed[PM_FINGERPRINT_SIZE];
    MUST(pm_config_fingerprint(config, plain, &error));
    cr_assert_str_eq(plain, "626330a23fde8ac9acf760d657c20ec5");
    pm_key *key = &config->profiles[1].key;
    for (size_t i = 0; i < PM_COUNT(key->limbs); i++) {
        key->limbs[i] ^= 1;
        MUST(pm_config_fingerprint(config, changed, &error));
        cr_assert_str_neq(changed, plain, "limb %zu", i);
        key->limbs[i] ^= 1;
    }
    pm_config_destroy(config);
}
