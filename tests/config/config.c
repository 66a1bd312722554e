#include "config/config.h"
#include "base/files.h"
#include "config/table.h"
#include "support/fixtures.h"

#include <glob.h>
#include <json.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECRET "000102030405060708090a0b0c0d0e0f"

TestSuite(config, .init = scratch_enter, .fini = scratch_leave);

static const char *in_scratch(const char *name)
{
    static char path[PATH_MAX + 64];
    char folder[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getcwd(folder, sizeof folder), name);
    return path;
}

Test(config, the_defaults_are_those_of_vllm)
{
    pm_config *config = config_from("key: 42");
    char *json;
    MUST(pm_config_export_vllm(config, &json, &error));
    cr_assert_str_eq(json, "{\"key\": 42, \"algorithm\": \"gumbel\", \"alpha\": 0.1, \"prf\": "
                           "\"philox\", \"context_width\": 4, \"deduplicate_contexts\": "
                           "\"single_turn\", \"deduplicate_contexts_max_history\": 8192}");
    cr_assert_eq(pm_config_mark(config)->settings.alpha, 0);
    cr_assert_eq(config->profiles->sampling.temperature, 1);
    pm_config_info info = PM_CONFIG_INFO_INIT;
    MUST(pm_config_get_info(config, &info, &error));
    cr_assert(info.n_profiles == 1 && info.p_value_threshold == 0.01 &&
              info.min_scored_tokens == 32);
    pm_string_destroy(json);
    pm_config_destroy(config);
}

Test(config, the_json_of_vllm_is_a_config_and_comes_back_from_the_export)
{
    pm_config *config = config_from(
        "{\"key\":18446744073709551615,\"key_file\":null,\n\t\"algorithm\":\"dual_key_gumbel\","
        "\"alpha\":0.25,\"context_width\":9,\"deduplicate_contexts\":\"all\",\"prf\":\"philox\","
        "\"deduplicate_contexts_max_history\":null,\"allow_target_only_watermarking\":true,"
        "\"enforce\":false}");
    char *json;
    MUST(pm_config_export_vllm(config, &json, &error));
    pm_config *again = config_from("%s", json);
    const pm_mark *scheme = pm_config_mark(again);
    cr_assert_eq(scheme->keys[0].limbs[0], UINT64_C(11075965703501209888));
    cr_assert(scheme->dual_key && scheme->settings.alpha == 0.25 && scheme->context_width == 9);
    cr_assert(scheme->repeats == PM_REPEATS_ALL && scheme->max_history == PM_UNLIMITED);
    pm_string_destroy(json);
    pm_config_destroy(config);
    pm_config_destroy(again);
}

Test(config, profiles_inherit_the_top_level_wherever_it_is_written)
{
    setenv("S", SECRET, 1);
    pm_config *config = config_from("profiles:\n"
                                    "  - {name: old, key: 7, context_width: 2, tokenizer: null}\n"
                                    "  - {name: new, sampling: {top_k: 40}}\n"
                                    "active: new\nsecret_env: S\nkey_label: default\n"
                                    "context_width: 6\nsampling: {top_p: 0.5}\ntokenizer: /t\n");
    const pm_profile *old = &config->profiles[0];
    cr_assert(old->key.limbs[0] == 7 && old->context_width == 2 && old->sampling.top_k == 0);
    cr_assert_null(old->tokenizer);
    cr_assert_eq(pm_config_mark(config)->keys[0].limbs[0], UINT64_C(0xbb4792f53d284178));
    const pm_sampling_params *sampling = &config->profiles[config->active].sampling;
    cr_assert(sampling->top_k == 40 && sampling->top_p == 0.5f);
    pm_profile_info info = PM_PROFILE_INFO_INIT;
    MUST(pm_config_get_profile(config, 1, &info, &error));
    cr_assert_str_eq(info.name, "new");
    cr_assert_str_eq(info.key_source, "secret_env");
    cr_assert_str_eq(info.tokenizer, "/t");
    cr_assert_eq(info.context_width, 6);
    MUST_REFUSE(pm_config_get_profile(config, 2, &info, &error), PM_ERR_ARGUMENT, "ring of 2");
    pm_config_destroy(config);
}

Test(config, each_fault_is_named_with_its_line)
{
    const char *const faults[][2] = {
        {"contex_width: 4",
         "line 2: unknown setting \"contex_width\"; did you mean context_width?"},
        {"Algorithm: gumbel", "did you mean algorithm?"},
        {"secret: abc", "did you mean secret_"},
        {"threshold: 0.1", "did you mean p_value_threshold?"},
        {"sampling: {temp: 1}", "did you mean temperature?"},
        {"profiles: [&a {name: a}, {<<: *a}]", "line 2: YAML's << is not supported"},
        {"top_p: 0.9", "line 2: top_p belongs inside sampling"},
        {"sampling:\n  alpha: 1", "line 3: alpha does not belong inside sampling"},
        {"alpha: 0.1\nalpha: 0.2", "line 3: alpha is given twice"},
        {"key_env: K", "line 2: key and key_env are both given"},
        {"key_label: x", "line 2: key_label needs secret_file"},
        {"profiles: [{name: a, key_label: x}]", "line 2: key_label needs secret_file"},
        {"algorithm: synthid",
         "line 2: algorithm must be gumbel, dual_key_gumbel, sglang_gumbel, synthid_table or "
         "synthid_hashed"},
        {"prf: sha256", "prf must be philox"},
        {"deduplicate_contexts: true", "must be none, single_turn or all"},
        {"context_width: 0", "line 2: context_width must be a whole number from 1 to 64"},
        {"context_width: 65", "from 1 to 64"},
        {"context_width: 4.5", "from 1 to 64"},
        {"context_width:", "from 1 to 64"},
        {"deduplicate_contexts_max_history: 0", "or null for no limit"},
        {"alpha: 1.5", "line 2: alpha must be a number from 0 to 1"},
        {"alpha: .nan", "from 0 to 1"},
        {"alpha: 0,1", "from 0 to 1"},
        {"opening_nats: -0.5", "line 2: opening_nats must be a number from 0 to 32"},
        {"opening_nats: 32.001", "opening_nats must be a number from 0 to 32"},
        {"opening_nats: .nan", "opening_nats must be a number from 0 to 32"},
        {"opening_nats: nan", "opening_nats must be a number from 0 to 32"},
        {"opening_nats: true", "opening_nats must be a number from 0 to 32"},
        {"p_value_threshold: 0", "above 0 and below 1"},
        {"p_value_threshold: 1", "above 0 and below 1"},
        {"min_scored_tokens: -1", "min_scored_tokens must be a whole number"},
        {"sampling:\n  top_k: 1\n  top_p: 2", "line 4: top_p must be from 0 to 1"},
        {"sampling: {temperature: -1}", "temperature must be from 0"},
        {"sampling: {temperature: 1e39}", "temperature must be a finite number"},
        {"sampling: {repetition_penalty: 0}", "repetition_penalty must be finite and above 0"},
        {"sampling: 1", "sampling must be a mapping"},
        {"sampling: &loop {top_p: *loop}", "top_p must be a finite number"},
        {"deduplicate_scores: maybe", "must be true or false"},
        {"strip_token_ids: 1", "must be a list"},
        {"strip_token_ids:\n- 1\n- -1", "line 4: item 2 of strip_token_ids"},
        {"name: \"a\\eb\"", "name must be a name"},
        {"name: \"a\\L b\"", "on one line"},
        {"tokenizer: \"a\\0b\"", "tokenizer must be a path"},
        {"profiles: {name: a}", "profiles must be a list"},
        {"profiles: [a]", "must be a mapping with a name"},
        {"profiles:\n- key: 2", "line 3: this profile has no name"},
        {"profiles:\n- name: a\n- name: a", "line 4: duplicate profile name \"a\""},
        {"profiles: [{name: a, p_value_threshold: 0.1}]", "holds for the whole ring"},
        {"profiles: &loop [{name: a, profiles: *loop}]", "holds for the whole ring"},
        {"active: b", "active is \"b\", but no profile has that name"},
        {"alpha: [1", "not valid YAML"},
        {"\talpha: 1", "line 2: not valid YAML (YAML is indented with spaces"},
        {"alpha:\xC2\xA0"
         "1",
         "no-break space"},
        {"name: \xff", "not UTF-8"},
        {"---\nkey: 2", "line 2: a config is one YAML document"},
    };
    for (size_t i = 0; i < PM_COUNT(faults); i++) {
        char yaml[256];
        const int length = snprintf(yaml, sizeof yaml, "key: 1\n%s\n", faults[i][0]);
        MUST_REFUSE(try_bytes(yaml, (size_t)length, &error), PM_ERR_CONFIG, faults[i][1]);
    }
    MUST_REFUSE(try_bytes("[1]", 3, &error), PM_ERR_CONFIG, "must be a mapping");
}

/* `start`, then `count` of `item` with its number filled in, then `end`. */
static pm_status try_repeated(const char *start, const char *item, int count, const char *end,
                              pm_error *error)
{
    char *yaml;
    size_t length;
    FILE *stream = open_memstream(&yaml, &length);
    fputs(start, stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, item, i);
    fputs(end, stream);
    fclose(stream);
    const pm_status status = try_bytes(yaml, length, error);
    free(yaml);
    return status;
}

Test(config, each_limit_is_reached_and_then_refused_by_name)
{
    const int padding = PM_MAX_CONFIG_BYTES - 7;
    MUST(try_repeated("key: 1\n", "#", padding, "", &error));
    MUST_REFUSE(try_repeated("key: 1\n", "#", padding + 1, "", &error), PM_ERR_LIMIT, "1 MiB");
    MUST(try_repeated("key: 1\nprofiles:\n", "- name: p%d\n", 1024, "", &error));
    MUST_REFUSE(try_repeated("key: 1\nprofiles:\n", "- name: p%d\n", 1025, "", &error),
                PM_ERR_LIMIT, "1024 profiles");
    MUST(try_repeated("key: 1\nstrip_token_ids: [", "%d,", 4096, "]", &error));
    MUST_REFUSE(try_repeated("key: 1\nstrip_token_ids: [", "%d,", 4097, "]", &error), PM_ERR_LIMIT,
                "4096 ids");
    MUST_REFUSE(try_repeated("key: ", "[", 500000, "", &error), PM_ERR_LIMIT, "16 levels");
    MUST_REFUSE(try_repeated("", "- ", 17, "", &error), PM_ERR_LIMIT, "16 levels");
    MUST_REFUSE(try_repeated("", "- &a%d 1\n", 1025, "", &error), PM_ERR_LIMIT, "1024 anchors");

    pm_config *config;
    write_text("large", "");
    cr_assert_eq(truncate("large", PM_MAX_CONFIG_BYTES + 1), 0);
    MUST_REFUSE(pm_config_load("large", &config, &error), PM_ERR_LIMIT, "1 MiB");
    MUST_REFUSE(pm_config_load("absent.yaml", &config, &error), PM_ERR_IO,
                "absent.yaml: No such file");
}

Test(config, paths_follow_the_file_and_need_not_exist)
{
    cr_assert_eq(mkdir("etc", 0700), 0);
    write_text("etc/k", "42");
    write_text("etc/c.yaml",
               "\xEF\xBB\xBFkey_file: ./k\r\ntokenizer: t.json\r\nexclusions: /x\r\n");
    pm_config *config;
    MUST(pm_config_load("etc/c.yaml", &config, &error));
    cr_assert_eq(config->profiles[0].key.limbs[0], 42);
    cr_assert_str_eq(config->profiles[0].tokenizer, in_scratch("etc/t.json"));
    cr_assert_str_eq(config->profiles[0].exclusions, "/x");
    pm_config_destroy(config);
}

Test(config, overrides_lie_between_the_top_level_and_the_profiles)
{
    cr_assert_eq(mkdir("etc", 0700), 0);
    write_text("etc/c.yaml", "secret_file: absent\nkey_label: x\nsampling: {top_k: 5}\n"
                             "exclusions: e\nprofiles: [{name: a}, {name: b, context_width: 2}]");
    const pm_override overrides[] = {
        {"key", "0x2a"},
        {"context_width", "8"},
        {"tokenizer", "null: [\xff"},
        {"sampling", "{\"top_p\": 0.5}"},
        {"exclusions", NULL},
        {"strip_token_ids", "[3, 1]"},
        {"deduplicate_contexts_max_history", "null"},
    };
    pm_config *config;
    MUST(pm_config_create("etc/c.yaml", overrides, PM_COUNT(overrides), &config, &error));
    const pm_profile *a = &config->profiles[0];
    cr_assert(a->key.limbs[0] == 42 && a->context_width == 8 &&
              config->profiles[1].context_width == 2);
    cr_assert(a->sampling.top_k == 5 && a->sampling.top_p == 0.5f && !a->exclusions);
    cr_assert(a->strip.count == 2 && a->strip.ids[0] == 1 && a->max_history == PM_UNLIMITED);
    cr_assert_str_eq(a->tokenizer, in_scratch("null: [\xff"));
    pm_config_destroy(config);

    const pm_override ring = {"profiles", "[{\"name\": \"only\", \"key\": 9}]"};
    MUST(pm_config_create("etc/c.yaml", &ring, 1, &config, &error));
    cr_assert(config->n_profiles == 1 && config->profiles[0].key.limbs[0] == 9);
    pm_config_destroy(config);

    MUST_REFUSE(pm_config_create(NULL, &(pm_override){"alfa", "1"}, 1, &config, &error),
                PM_ERR_CONFIG, "config: unknown setting \"alfa\"; did you mean alpha?");
    MUST_REFUSE(pm_config_create(NULL, &(pm_override){"sampling", "{"}, 1, &config, &error),
                PM_ERR_CONFIG, "sampling: not valid YAML");
}

typedef struct fingerprint {
    char digits[PM_FINGERPRINT_SIZE];
} fingerprint;

static fingerprint fingerprint_of(const char *yaml)
{
    pm_config *config = config_from("%s", yaml);
    fingerprint result;
    MUST(pm_config_fingerprint(config, result.digits, &error));
    pm_config_destroy(config);
    return result;
}

static bool detect_alike(const char *one, const char *other)
{
    return strcmp(fingerprint_of(one).digits, fingerprint_of(other).digits) == 0;
}

Test(config, a_description_is_json_that_rebuilds_the_config_without_holding_a_key)
{
    write_text("s", SECRET);
    setenv("K", "42", 1);
    const char *yaml = "secret_file: s\nalpha: 0.30000000000000004\np_value_threshold: 1e-6\n"
                       "sampling: {top_p: 0.95}\nstrip_token_ids: [2, 1]\nactive: 'null'\n"
                       "profiles: [{name: 'é \"\\', key_label: x}, {name: 'null', key_env: K}]";
    pm_config *config = config_from("%s", yaml);
    char *json, *second;
    MUST(pm_config_describe(config, &json, &error));
    json_object *parsed = json_tokener_parse(json);
    cr_assert_not_null(parsed, "%s", json);
    pm_config *rebuilt = config_from("%s", json);
    MUST(pm_config_describe(rebuilt, &second, &error));
    cr_assert_str_eq(json, second);
    cr_assert(rebuilt->active == 1 && rebuilt->profiles[0].for_scheme.alpha == 0.30000000000000004);
    cr_assert(detect_alike(yaml, json));
    json_object_put(parsed);
    pm_string_destroy(json);
    pm_string_destroy(second);
    pm_config_destroy(config);
    pm_config_destroy(rebuilt);
}

Test(config, the_fingerprint_follows_what_decides_a_result)
{
    write_text("k", "42");
    write_text("tokenizer.json", "one");
    write_text("copy", "one");
    write_text("other", "two");
    cr_assert(detect_alike("{key: 42, tokenizer: .}",
                           "{key_file: k, tokenizer: copy, sampling: {top_k: 3}}"));
    cr_assert_not(detect_alike("{key: 42, tokenizer: copy}", "{key: 42, tokenizer: other}"));
    const fingerprint plain = fingerprint_of("key: 42");
    const char *const changes[] = {
        "key: 43",
        "{key: 42, name: x}",
        "{key: 42, algorithm: dual_key_gumbel}",
        "{key: 42, context_width: 3}",
        "{key: 42, p_value_threshold: 0.02}",
        "{key: 42, min_scored_tokens: 1}",
        "{key: 42, deduplicate_scores: false}",
        "{key: 42, strip_token_ids: [0]}",
        "{key: 42, exclusions: other}",
        "{key: 42, profiles: [{name: default}, {name: more}]}",
    };
    for (size_t i = 0; i < PM_COUNT(changes); i++)
        cr_assert_str_neq(fingerprint_of(changes[i]).digits, plain.digits, "%s", changes[i]);
}

static void count_warning(void *count, const char *message)
{
    cr_assert(strstr(message, "\"b\" has deduplicate_scores off"));
    ++*(int *)count;
}

Test(config, scoring_repeats_draws_a_warning)
{
    pm_config *config =
        config_from("{key: 1, profiles: [{name: a}, {name: b, deduplicate_scores: false}]}");
    int count = 0;
    pm_config_warnings(config, count_warning, &count);
    cr_assert_eq(count, 1);
    pm_config_destroy(config);
}

static char *read_source(const char *path)
{
    char *text = NULL;
    size_t length;
    cr_assert_eq(pm_read_file(path, PM_MAX_CONFIG_BYTES, &text, &length), 0, "%s", path);
    return text;
}

Test(config, every_example_loads)
{
    write_text("philomark.secret", SECRET);
    write_text("retired.secret", SECRET);
    setenv("PHILOMARK_SECRET", SECRET, 1);
    setenv("WATERMARK_KEY", "42", 1);
    glob_t examples;
    cr_assert_eq(glob(PM_SOURCE_DIR "/configs/*.yaml", 0, NULL, &examples), 0);
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        char *yaml = read_source(examples.gl_pathv[i]);
        MUST(try_bytes(yaml, strlen(yaml), &error));
        free(yaml);
    }
    globfree(&examples);
}

Test(config, the_manual_lists_every_setting)
{
    char *manual = read_source(PM_SOURCE_DIR "/docs/config.md");
    pm_setting_table *const tables[] = {pm_config_table, pm_sampling_table};
    for (size_t i = 0; i < PM_COUNT(tables); i++) {
        for (size_t row = 0; tables[i](row); row++) {
            char quoted[64];
            snprintf(quoted, sizeof quoted, "`%s`", tables[i](row)->name);
            cr_assert(strstr(manual, quoted), "%s", quoted);
        }
    }
    free(manual);
}
