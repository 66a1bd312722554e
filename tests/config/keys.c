#include "config/keys.h"
#include "base/files.h"
#include "config/config.h"
#include "config/redact.h"
#include "schemes/gumbel/derive.h"
#include "support/fixtures.h"
#include "support/vectors.h"

#include <stdlib.h>
#include <sys/stat.h>

#define SECRET "000102030405060708090a0b0c0d0e0f"
#define SECRETS_KEY UINT64_C(0xbb4792f53d284178)

TestSuite(keys, .init = scratch_enter, .fini = scratch_leave);

static uint64_t key_of(const char *yaml)
{
    pm_config *config = config_from("%s", yaml);
    const uint64_t key = pm_config_mark(config)->keys[0].limbs[0];
    pm_config_destroy(config);
    return key;
}

Test(keys, derivation_gives_the_known_answers)
{
    json_object *root = vectors_load("keys.json");
    FOR_EACH (known, field(root, "cases")) {
        pm_key key = {{as_key(field(known, "key"))}};
        MUST(pm_key_derive(&key, field_string(known, "domain"), &error));
        cr_assert_eq(key.limbs[0], as_key(field(known, "derived")));
    }
    json_object_put(root);
}

Test(keys, a_dual_key_config_holds_the_keys_of_vllm)
{
    json_object *root = vectors_load_external("vectors/upstream_literals.json");
    FOR_EACH (known, field(root, "derived_keys")) {
        pm_config *config =
            config_from("{algorithm: dual_key_gumbel, key: %s}",
                        json_object_get_string(json_object_array_get_idx(known, 0)));
        for (size_t i = 0; i < 2; i++)
            cr_assert_eq(pm_config_mark(config)->keys[i].limbs[0],
                         as_key(json_object_array_get_idx(known, i + 1)));
        pm_config_destroy(config);
    }
    json_object_put(root);
}

Test(keys, a_raw_key_is_decimal_or_hex_and_quoted_or_not)
{
    cr_assert_eq(key_of("key: 0"), 0);
    cr_assert_eq(key_of("key: 042"), 42);
    cr_assert_eq(key_of("key: '0x2A'"), 42);
    cr_assert_eq(key_of("key: \"18446744073709551615\""), UINT64_MAX);
    cr_assert_eq(key_of("key: 0Xffffffffffffffff"), UINT64_MAX);
    const char *const bad[] = {"key: 18446744073709551616",
                               "key: 0x10000000000000000",
                               "key: -1",
                               "key: 4.2",
                               "key: 0x",
                               "key: 2a",
                               "key: ''",
                               "key: [42]",
                               "key: \"4\\02\""};
    for (size_t i = 0; i < PM_COUNT(bad); i++)
        MUST_REFUSE(try_config(bad[i], &error), PM_ERR_KEY, "line 1: key must be a whole number");
}

Test(keys, every_source_gives_its_key)
{
    write_text("raw", " 0x2a\n");
    write_text("secret", SECRET "\n");
    setenv("RAW", "42", 1);
    setenv("SECRET", "\t000102030405060708090A0B0C0D0E0F ", 1);
    cr_assert_eq(key_of("key_file: raw"), 42);
    cr_assert_eq(key_of("key_env: RAW"), 42);
    cr_assert_eq(key_of("secret_file: secret"), SECRETS_KEY);
    cr_assert_eq(key_of("secret_env: SECRET"), SECRETS_KEY);
    cr_assert_eq(key_of("{secret_env: SECRET, key_label: default}"), SECRETS_KEY);
    cr_assert_neq(key_of("{secret_env: SECRET, key_label: other}"), SECRETS_KEY);
}

Test(keys, files_may_be_saved_as_windows_does)
{
    write_text("utf8", "\xEF\xBB\xBF" SECRET "\r\n");
    write_bytes("little", (char[]){'\xFF', '\xFE', '4', 0, '2', 0, '\r', 0, '\n', 0}, 10);
    write_bytes("big", (char[]){'\xFE', '\xFF', 0, '4', 0, '2'}, 6);
    write_bytes("cut", (char[]){'\xFF', '\xFE', '4', 0, '2'}, 5);
    write_bytes("wide", (char[]){'\xFF', '\xFE', 0, 0, '4', 0, 0, 0, '2', 0, 0, 0}, 12);
    write_bytes("foreign", (char[]){'\xFF', '\xFE', '4', 0, '2', 1}, 6);
    cr_assert_eq(key_of("key_file: wide"), 42);
    MUST_REFUSE(try_config("key_file: foreign", &error), PM_ERR_KEY, "must hold a whole number");
    cr_assert_eq(key_of("secret_file: utf8"), SECRETS_KEY);
    cr_assert_eq(key_of("key_file: little"), 42);
    cr_assert_eq(key_of("key_file: big"), 42);
    MUST_REFUSE(try_config("key_file: cut", &error), PM_ERR_KEY, "must hold a whole number");
}

Test(keys, a_missing_or_malformed_key_names_its_source_and_the_cause)
{
    static char huge[PM_MAX_KEY_TEXT + 2];
    memset(huge, '1', sizeof huge - 1);
    const struct {
        const char *text, *cause;
    } secrets[] = {
        {"\n", "is empty"},
        {"00010203", "at least 32 hex digits"},
        {SECRET "1", "odd number"},
        {SECRET "1g", "character 34"},
        {huge, "longer than 4096 bytes"},
    };
    for (size_t i = 0; i < PM_COUNT(secrets); i++) {
        write_text("s", secrets[i].text);
        setenv("S", secrets[i].text, 1);
        MUST_REFUSE(try_config("secret_file: s", &error), PM_ERR_KEY, secrets[i].cause);
        MUST_REFUSE(try_config("secret_env: S", &error), PM_ERR_KEY, secrets[i].cause);
    }
    MUST_REFUSE(try_config("\nsecret_env: PM_UNSET", &error), PM_ERR_KEY,
                "line 2: secret_env PM_UNSET is not set");
    MUST_REFUSE(try_config("key_file: absent", &error), PM_ERR_KEY,
                "/absent cannot be read: No such file");
    MUST_REFUSE(try_config("key_file: .", &error), PM_ERR_KEY, "Is a directory");
    MUST_REFUSE(try_config("", &error), PM_ERR_KEY, "has no key");
    MUST_REFUSE(try_config("profiles: [{name: a, key: 1}, {name: b}]", &error), PM_ERR_KEY,
                "\"b\" has no key");
}

Test(keys, a_fresh_secret_is_private_usable_and_never_overwritten)
{
    MUST(pm_secret_generate("one", &error));
    MUST(pm_secret_generate("two", &error));
    struct stat file;
    cr_assert(stat("one", &file) == 0 && (file.st_mode & 0777) == 0600 && file.st_size == 65);
    const uint64_t key = key_of("secret_file: one");
    cr_assert_neq(key, key_of("secret_file: two"));
    MUST_REFUSE(pm_secret_generate("one", &error), PM_ERR_IO, "never overwritten");
    cr_assert_eq(key_of("secret_file: one"), key);
    MUST_REFUSE(pm_secret_generate("no/such", &error), PM_ERR_IO, "cannot create no/such");
}

/* One key in decimal and in hex, a secret, and each with a slip of the fingers or in groups. */
static const char *const recognisable[] = {
    "13579246801357924680",
    "0xbc7316b5d0a5c148",
    "BC7316B5D0A5C148",
    "135792468O1357924680",
    "feedc0dedecafbad9876543210fedcba",
    "feedc0dedecafxad9876543210fedcba",
    "feedcxdedecafbad9876543210fedcba",
    "13_579_246_801_357_924_680",
    "0xbc73_16b5_d0a5_c148",
    "bc:73:16:b5:d0:a5:c1:48",
    "feed c0de deca fbad 9876 5432 10fe dcba",
};

static void assert_shows_no_part(const char *output, const char *key, const char *yaml)
{
    for (size_t i = 0; i + 5 <= strlen(key); i++) {
        char part[6] = "";
        memcpy(part, key + i, 5);
        cr_assert_null(strstr(output, part), "%s\ngave %s", yaml, output);
    }
}

static void assert_keeps_quiet(const char *pattern, const char *key)
{
    char yaml[512], *json;
    const char *hole = strchr(pattern, '@');
    snprintf(yaml, sizeof yaml, "%.*s%s%s", (int)(hole - pattern), pattern, key, hole + 1);
    pm_config *config;
    pm_error failure;
    if (pm_config_parse(yaml, strlen(yaml), NULL, &config, &failure) != PM_OK) {
        assert_shows_no_part(failure.message, key, yaml);
    } else {
        MUST(pm_config_describe(config, &json, &error));
        assert_shows_no_part(json, key, yaml);
        pm_string_destroy(json);
        pm_config_destroy(config);
    }
    cr_assert_eq(pm_config_load(yaml, &config, &failure), PM_ERR_IO); /* taken for a path */
    assert_shows_no_part(failure.message, key, yaml);
}

Test(keys, no_message_or_description_shows_a_key_wherever_it_is_put)
{
    const char *const patterns[] = {
        "key: @",
        "key: @x",
        "key: -@",
        "key: [@]",
        "key: '@",
        "key: @: 1",
        "{key:@}",
        "key @",
        "@",
        "@: 1",
        "key=@: 1",
        "kye: @",
        "key: 1\nkey: @",
        "key: *@",
        "key: !@ x",
        "key: @\nfoo: 1",
        "key_file: @",
        "key_file: ./@",
        "key_env: @",
        "key_env: KEY=@",
        "secret_file: @",
        "secret_env: @",
        "key: 1\nalgorithm: @",
        "key: 1\nalpha: @",
        "key: 1\ncontext_width: @",
        "key: 1\nactive: @",
        "key: 1\nname: @",
        "key: 1\ntokenizer: @",
        "key: 1\ntokenizer: model/tokenizer.json\n  @", /* YAML joins these lines */
        "{key: 1, tokenizer: tokenizer.json key:@}",
        "key: 1\nexclusions: @",
        "key: 1\nstrip_token_ids: [@]",
        "key: 1\nsampling: {temperature: @}",
        "key: 1\nsampling: {@: 1}",
        "key: 1\nprofiles: [@]",
        "key: 1\nprofiles: [{name: @}]",
        "key_file: held\nname: x # @",
        "secret_file: held # @",
        "secret_env: S\nkey_label: @",
    };
    setenv("S", SECRET, 1);
    for (size_t k = 0; k < PM_COUNT(recognisable); k++) {
        write_text("held", recognisable[k]);
        for (size_t i = 0; i < PM_COUNT(patterns); i++)
            assert_keeps_quiet(patterns[i], recognisable[k]);
    }
}

Test(keys, a_short_key_is_not_taken_for_its_file_or_variable)
{
    const char *const misplaced[] = {"key_file: 42", "key_env: 42", "secret_file: 0x2a",
                                     "secret_env: 0x2a"};
    for (size_t i = 0; i < PM_COUNT(misplaced); i++)
        MUST_REFUSE(try_config(misplaced[i], &error), PM_ERR_CONFIG, "looks like a key");
    write_text("1", "42");
    cr_assert_eq(key_of("{key_file: ./1, name: 2025}"), 42);
}

Test(keys, ordinary_paths_are_accepted_and_shown)
{
    MUST(try_config("{key: 1, tokenizer: /my models/2290a62682d06624634c1f46a6ad5be0}", &error));
    MUST(try_config("{key: 1, tokenizer: /run 2290a62682d06624634c1f46a6ad5be0/}", &error));
    MUST_REFUSE(try_config("key_file: /absent/prod_2025-01.key", &error), PM_ERR_KEY,
                "/absent/prod_2025-01.key cannot be read");
}

Test(keys, ordinary_names_are_not_taken_for_keys)
{
    const char *const names[] = {"prod-20250101093000", "123e4567-e89b-12d3-a456-426614174000",
                                 "prod_20250101_093000_east", "2025-01-01T09:30:00.000Z",
                                 "aaaaaaaaaaaaaaaaaaaaaaaa"};
    for (size_t i = 0; i < PM_COUNT(names); i++)
        cr_assert_not(pm_resembles_key(names[i]), "%s", names[i]);
}
