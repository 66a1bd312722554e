/* Every allocation of both libraries gets a turn at failing. */
#include "base/tokenizer_files.h"
#include "config/variants.h"
#include "faults.h"
#include "support/fixtures.h"

#include <philomark/philomark.h>
#include <philomark/text.h>

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VOCAB_SIZE = 64, LENGTH = 600 };

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A step of a scenario, which runs only if all before it succeeded. */
#define THEN(call) (status = status == PM_OK ? (call) : status)

static const char *const files[] = {"ring.yaml", "a.secret", "b.key", "new.secret", "exclusions"};
static char folder[] = "/tmp/philomark-test-XXXXXX";

static void write_file(const char *name, const char *contents)
{
    FILE *file = fopen(name, "w");
    cr_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0);
}

static void enter_folder(void)
{
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    write_file("a.secret", "000102030405060708090a0b0c0d0e0f\n");
    write_file("b.key", "0x2a\n");
    write_file("ring.yaml",
               "tokenizer: " PM_SOURCE_DIR "/tests/hardening/byte_level.json\n"
               "strip_token_ids: [62, 63]\n"
               "sampling: {top_p: 0.99, repetition_penalty: 1.1}\n"
               "profiles:\n"
               "  - {name: a, secret_file: a.secret, key_label: one, algorithm: dual_key_gumbel}\n"
               "  - {name: b, key_file: b.key, context_width: 7}\n"
               "  - {name: c, secret_file: a.secret, prf: blake2s-philox-v2}\n");
}

static void leave_folder(void)
{
    for (size_t i = 0; i < COUNT(files); i++)
        unlink(files[i]);
    rmdir(folder);
}

TestSuite(allocations, .init = enter_folder, .fini = leave_folder);

static void expect_survival(fault_scenario *scenario)
{
    const char *fault = fail_each_allocation(scenario);
    cr_assert_null(fault, "%s", fault);
}

/* ---- The harness itself ---- */

static pm_status leak_on_failure(double *outcome, pm_error *error)
{
    static void *volatile blocks[2];
    blocks[0] = malloc(1);
    blocks[1] = malloc(1);
    *outcome = 1;
    if (!blocks[1]) {
        snprintf(error->message, sizeof error->message, "out of memory");
        return PM_ERR_MEMORY;
    }
    free(blocks[0]);
    free(blocks[1]);
    return PM_OK;
}

static pm_status hide_failure(double *outcome, pm_error *error)
{
    (void)error;
    void *volatile block = malloc(1);
    *outcome = block != NULL;
    free(block);
    return PM_OK;
}

Test(allocations, planted_faults_are_caught)
{
    const char *fault = fail_each_allocation(leak_on_failure);
    cr_assert(fault && strstr(fault, "allocation 2 leaked"));
    fault = fail_each_allocation(hide_failure);
    cr_assert(fault && strstr(fault, "allocation 1 changed the outcome"));
}

/* ---- libphilomark ---- */

static pm_status use_config(double *outcome, pm_error *error)
{
    const pm_override overrides[] = {{"sampling", "{\"top_k\": 5}"}, {"active", "b"}};
    pm_config *config = NULL, *copy = NULL;
    char *description = NULL, *exported = NULL;
    pm_status status = pm_config_create("ring.yaml", overrides, COUNT(overrides), &config, error);
    THEN(pm_config_describe(config, &description, error));
    THEN(pm_config_parse(description, strlen(description), NULL, &copy, error));
    THEN(pm_config_export_vllm(copy, &exported, error));
    THEN(pm_secret_generate("new.secret", error));
    if (status == PM_OK)
        *outcome = (double)(strlen(description) * strlen(exported));
    unlink("new.secret");
    pm_string_destroy(exported);
    pm_string_destroy(description);
    pm_config_destroy(copy);
    pm_config_destroy(config);
    return status;
}

Test(allocations, config)
{
    expect_survival(use_config);
}

static pm_status vary_config(double *outcome, pm_error *error)
{
    static const char yaml[] = "profiles: [{name: a, key: 1}, {name: b, algorithm: synthid_table, "
                               "keys_env: KEYS, sampling_table: cpu, sampling_table_size: 64}]";
    pm_config *config = NULL, *variants = NULL;
    pm_status status = pm_config_parse(yaml, strlen(yaml), NULL, &config, error);
    THEN(pm_config_vary(config, (const char *[]){"a.json", "b.json"}, 2, &variants, error));
    if (status == PM_OK)
        *outcome = (double)variants->n_profiles;
    pm_config_destroy(config);
    pm_config_destroy(variants);
    return status;
}

Test(allocations, variants)
{
    setenv("KEYS", "1, 2", 1);
    expect_survival(vary_config);
}

/* The config of the scenarios below. Loading it has had its turn, so it is made just once. */
static pm_config *ring;

static void expect_survival_with_ring(fault_scenario *scenario)
{
    pm_error error;
    cr_assert_eq(pm_config_load("ring.yaml", &ring, &error), PM_OK, "%s", error.message);
    expect_survival(scenario);
    pm_config_destroy(ring);
}

static pm_status fingerprint(double *outcome, pm_error *error)
{
    char digits[PM_FINGERPRINT_SIZE] = "";
    const pm_status status = pm_config_fingerprint(ring, digits, error);
    digits[8] = '\0';
    *outcome = (double)strtoul(digits, NULL, 16);
    return status;
}

Test(allocations, fingerprint)
{
    expect_survival_with_ring(fingerprint);
}

static pm_status generate(int32_t *tokens, size_t length, pm_error *error)
{
    const float logits[VOCAB_SIZE] = {0};
    const uint64_t seed = 1;
    pm_request request = PM_REQUEST_INIT;
    request.seed = &seed;
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.vocab_size = VOCAB_SIZE;
    options.max_length = LENGTH;
    options.threads = 3;

    pm_sampler *sampler = NULL, *clone = NULL;
    pm_status status = pm_sampler_create(ring, &options, &sampler, error);
    THEN(pm_sampler_start(sampler, 0, &request, error));
    THEN(pm_sampler_fork(sampler, 0, 1, &seed, error));
    THEN(pm_sampler_clone(sampler, 1, &clone, error));
    pm_sampler_destroy(sampler);
    for (size_t i = 0; i < length; i++)
        THEN(pm_sampler_next(clone, 1, logits, &tokens[i], error));
    pm_sampler_destroy(clone);
    return status;
}

static void fill_with_noise(int32_t *tokens, size_t length, uint32_t seed)
{
    for (size_t i = 0; i < length; i++)
        tokens[i] = (int32_t)((seed = seed * 1664525 + 1013904223) >> 16);
}

static pm_status mark_and_detect(double *outcome, pm_error *error)
{
    int32_t tokens[LENGTH];
    double weights[LENGTH], token_scores[LENGTH];
    fill_with_noise(tokens, LENGTH, 1);
    for (size_t i = 0; i < LENGTH; i++)
        weights[i] = (double)(i % 5);
    const pm_sequence weighted = {tokens, LENGTH, weights};
    pm_score brief = PM_SCORE_INIT, full = PM_SCORE_INIT;
    pm_detector *detector = NULL, *clone = NULL;

    pm_status status = generate(tokens + 100, 80, error);
    THEN(generate(tokens + 400, 80, error));
    THEN(pm_detector_create(ring, &detector, error));
    THEN(pm_detector_clone(detector, &clone, error));
    THEN(pm_detector_score(clone, tokens, 10, &brief, error));
    THEN(pm_detector_examine(clone, &weighted, 1, PM_DETECT_SPANS, &full, error));
    THEN(pm_detector_token_scores(detector, 1, tokens, LENGTH, token_scores, error));
    if (status == PM_OK)
        *outcome = brief.score + full.log10_p + (double)full.n_spans + token_scores[LENGTH - 1];
    pm_detector_destroy(detector);
    pm_detector_destroy(clone);
    return status;
}

Test(allocations, sampler_and_detector)
{
    expect_survival_with_ring(mark_and_detect);
}

static pm_status use_chooser(double *outcome, pm_error *error)
{
    const uint64_t seed = 1;
    pm_request request = PM_REQUEST_INIT;
    request.seed = &seed;
    pm_chooser_options options = PM_CHOOSER_OPTIONS_INIT;
    options.vocab_size = VOCAB_SIZE;
    options.request = &request;
    pm_chooser *chooser = NULL, *clone = NULL;
    pm_choice choices[] = {{1, 0, 0}, {2, 0, 0}, {9 * VOCAB_SIZE, 0, 0}};
    size_t first = 0, second = 0;
    pm_status status = pm_chooser_create(ring, &options, &chooser, error);
    THEN(pm_chooser_choose(chooser, choices, COUNT(choices), &first, error));
    pm_chooser_accept(chooser, choices[first].token);
    THEN(pm_chooser_clone(chooser, 0, &clone, error));
    THEN(pm_chooser_choose(clone, choices, COUNT(choices), &second, error));
    const size_t pair = first * COUNT(choices) + second;
    *outcome = (double)pair;
    pm_chooser_destroy(clone);
    pm_chooser_destroy(chooser);
    return status;
}

Test(allocations, chooser)
{
    expect_survival_with_ring(use_chooser);
}

static pm_status calibrate(double *outcome, pm_error *error)
{
    const pm_override with_exclusions[] = {{"key", "42"}, {"exclusions", "exclusions"}};
    int32_t tokens[LENGTH];
    pm_calibrator *calibrator = NULL;
    pm_calibration report = PM_CALIBRATION_INIT;
    pm_config *config = NULL;
    pm_detector *detector = NULL;
    pm_score score = PM_SCORE_INIT;

    pm_status status = pm_config_create(NULL, with_exclusions, 2, &config, error);
    THEN(pm_calibrator_create(config, NULL, &calibrator, error));
    fill_with_noise(tokens, LENGTH, 0);
    for (uint32_t text = 1; text <= 12; text++) {
        fill_with_noise(tokens, LENGTH / 2, text);
        THEN(pm_calibrator_add(calibrator, tokens, LENGTH, error));
    }
    THEN(pm_calibrator_finish(calibrator, "exclusions", &report, error));
    THEN(pm_detector_create(config, &detector, error));
    THEN(pm_detector_score(detector, tokens, LENGTH, &score, error));
    *outcome = score.score + (double)report.n_exclusions;
    pm_detector_destroy(detector);
    pm_calibrator_destroy(calibrator);
    pm_config_destroy(config);
    return status;
}

Test(allocations, calibration)
{
    expect_survival(calibrate);
}

/* ---- libphilomark_text ---- */

/* It has an added token, text that NFC and repair change, digits, and a word too long for a cache.
 */
static const char *sample_text(void)
{
    static char text[6000] = "> the\xC2\xA0 cafe\xCC\x81 <end> 12345 th\xC3\xA9 \xE6\x97\xA5  \n "
                             "Of To\xCC\x81\xCC\xA3. the ";
    for (size_t i = strlen(text); i + 1 < sizeof text; i++)
        text[i] = "the"[i % 3];
    return text;
}

static pm_status detect_text(double *outcome, pm_error *error)
{
    pm_text_detector *detector = NULL, *clone = NULL;
    pm_text_input input = PM_TEXT_INPUT_INIT;
    input.text = sample_text();
    input.size = strlen(input.text);
    pm_score score = PM_SCORE_INIT;
    const pm_byte_range *passages;

    pm_status status = pm_text_detector_create(ring, &detector, error);
    THEN(pm_text_detector_clone(detector, &clone, error));
    THEN(pm_text_detector_examine(clone, &input, PM_DETECT_SPANS, &score, &passages, error));
    *outcome = score.score + (double)score.num_tokens;
    pm_text_detector_destroy(detector);
    pm_text_detector_destroy(clone);
    return status;
}

Test(allocations, text_detector)
{
    write_file("ring.yaml", "{key: 42, p_value_threshold: 0.999, tokenizer: " PM_SOURCE_DIR
                            "/tests/hardening/byte_level.json}");
    expect_survival_with_ring(detect_text);
}

Test(allocations, text_detector_with_repair)
{
    write_file("ring.yaml", "{key: 42, p_value_threshold: 0.999, repair_text: true, "
                            "tokenizer: " PM_SOURCE_DIR "/tests/hardening/byte_level.json}");
    expect_survival_with_ring(detect_text);
}

static pm_status pool_texts(double *outcome, pm_error *error)
{
    pm_text_detector *detector = NULL;
    pm_group_set *set = NULL;
    pm_group *group = NULL;
    pm_group_evidence evidence = {NULL, 0};
    pm_text_input input = PM_TEXT_INPUT_INIT;
    input.text = sample_text();
    pm_score score = PM_SCORE_INIT;

    pm_status status = pm_text_detector_create(ring, &detector, error);
    THEN(pm_group_set_create(pm_text_detector_base(detector), NULL, &set, error));
    for (size_t text = 0; text < 7; text++) {
        input.size = text < 3 ? 5 : 100 * text;
        THEN(pm_group_set_examine_text(set, detector, &input, &evidence, error));
        THEN(pm_group_set_find(set, "aa", text % 3, &group, error));
        THEN(pm_group_add(group, evidence, error));
    }
    THEN(pm_group_score(group, &score, error));
    *outcome = score.score + (double)score.num_tokens;
    pm_text_detector_destroy(detector);
    pm_group_set_destroy(set);
    return status;
}

Test(allocations, groups)
{
    write_file("ring.yaml", "{profiles: [{name: a, key: 1}, {name: b, key: 2}], repair_text: true, "
                            "tokenizer: " PM_SOURCE_DIR "/tests/hardening/byte_level.json}");
    expect_survival_with_ring(pool_texts);
}

static pm_status trace_repair(double *outcome, pm_error *error)
{
    pm_repairer *repairer = NULL;
    pm_byte_range range = {4, 9};
    pm_status status = pm_repairer_create(&repairer, error);
    THEN(pm_repairer_trace(repairer, sample_text(), strlen(sample_text()), &range, 1, error));
    *outcome = (double)(range.start * range.end);
    pm_repairer_destroy(repairer);
    return status;
}

Test(allocations, repairer)
{
    expect_survival(trace_repair);
}

static pm_status encode_with(const char *path, double *outcome, pm_error *error)
{
    pm_tokenizer *tokenizer = NULL;
    pm_encoder *encoder = NULL;
    const char *text = sample_text();
    const int32_t *tokens;
    const pm_byte_range *offsets;
    size_t count = 0;

    pm_status status = pm_tokenizer_load(path, &tokenizer, error);
    THEN(pm_encoder_create(tokenizer, &encoder, error));
    THEN(pm_encoder_encode(encoder, text, strlen(text), &tokens, &count, NULL, error));
    THEN(pm_encoder_encode(encoder, text, strlen(text), &tokens, &count, &offsets, error));
    for (size_t i = 0; status == PM_OK && i < count; i++)
        *outcome += (double)offsets[i].end * tokens[i];
    pm_encoder_destroy(encoder);
    pm_tokenizer_destroy(tokenizer);
    return status;
}

static pm_status encode_byte_level(double *outcome, pm_error *error)
{
    return encode_with(PM_SOURCE_DIR "/tests/hardening/byte_level.json", outcome, error);
}

static pm_status encode_metaspace(double *outcome, pm_error *error)
{
    return encode_with(PM_SOURCE_DIR "/tests/hardening/metaspace.json", outcome, error);
}

static pm_status encode_unigram(double *outcome, pm_error *error)
{
    return encode_with(PM_SOURCE_DIR "/tests/hardening/unigram.json", outcome, error);
}

static const char *tokenizer_path;

static pm_status digest_and_encode(double *outcome, pm_error *error)
{
    uint8_t digest[PM_DIGEST_SIZE];
    const int cause = pm_digest_file(tokenizer_path, digest);
    if (cause)
        return pm_fail_io(error, cause, "read", tokenizer_path);
    *outcome = digest[0] + 256 * digest[1];
    return encode_with(tokenizer_path, outcome, error);
}

Test(allocations, gguf_files)
{
    const char *const paths[] = {PM_SOURCE_DIR "/tests/fuzz/seeds/gguf/falcon",
                                 PM_SOURCE_DIR "/tests/fuzz/seeds/gguf/phi-3",
                                 PM_SOURCE_DIR "/tests/fuzz/seeds/gguf/gemma4"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        tokenizer_path = paths[i];
        expect_survival(digest_and_encode);
    }
}

/* Writes the files of a fuzzer's seed, each of which ends before a line of one character. */
static void unpack(const char *seed, const char *const *names, size_t count)
{
    char *bytes;
    size_t size;
    cr_assert_eq(pm_read_file(seed, 1 << 16, &bytes, &size), 0);
    const char *start = bytes;
    for (size_t i = 0; i < count; i++) {
        const char *end = strstr(start, i + 1 < count ? "\n&\n" : "\n%\n");
        cr_assert_not_null(end);
        write_bytes(names[i], start, (size_t)(end - start));
        start = end + 3;
    }
    free(bytes);
}

Test(allocations, folders_of_ranks, .init = scratch_enter, .fini = scratch_leave)
{
    const char *const names[] = {"tiktoken.model", "tokenizer_config.json", "tokenization_x.py"};
    tokenizer_path = ".";
    unpack(PM_SOURCE_DIR "/tests/fuzz/seeds/tokenizer/ranks-numbered", names, COUNT(names));
    expect_survival(digest_and_encode);
    unpack(PM_SOURCE_DIR "/tests/fuzz/seeds/tokenizer/tekken", &(const char *){"tekken.json"}, 1);
    expect_survival(digest_and_encode);
}

Test(allocations, tokenizers)
{
    expect_survival(encode_byte_level);
    expect_survival(encode_metaspace);
    expect_survival(encode_unigram);
}
