/*
 * A program written against release 0.1.0. It calls every function, and prints what it gets.
 *
 * Its argument is the folder that it lies in, and its output must be expected/client.txt. It prints
 * no message of the library, and nothing that depends on the machine.
 */
#include <philomark/philomark.h>
#include <philomark/text.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VOCAB = 64, LENGTH = 48, ROWS = 3 };

static pm_error error;
static char scratch[] = "/tmp/philomark-released-XXXXXX";

static void require(int holds, const char *what, int line)
{
    if (holds)
        return;
    fprintf(stderr, "client.c:%d: %s\nThe last message was: %s\n", line, what, error.message);
    exit(1);
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define MUST(call) REQUIRE((call) == PM_OK)

/*
 * Copies a struct to just before a page that can be neither read nor written. A library that goes
 * by its own size for the struct, and not by ours, crashes there.
 */
static void *guarded(const void *from, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, from, size);
}

/* Declares `name`, a pointer to a guarded struct that starts as `initial`. */
#define GUARDED(type, name, initial)                                                               \
    const type name##_initial = initial;                                                           \
    __typeof__(type) *const name = guarded(&name##_initial, sizeof(type))

static void print_ids(const char *label, const int32_t *ids, size_t count)
{
    printf("%s:", label);
    for (size_t i = 0; i < count; i++)
        printf(" %" PRId32, ids[i]);
    putchar('\n');
}

static void print_floats(const char *label, const float *values, size_t count)
{
    printf("%s:", label);
    for (size_t i = 0; i < count; i++)
        printf(" %.4g", values[i]);
    putchar('\n');
}

static void print_score(const char *label, const pm_score *score)
{
    REQUIRE(score->struct_size == sizeof *score);
    printf("%s: %s (%d), p %.9g, log10 %.9g, score %.9g, %zu of %zu tokens, profile %zu %s\n",
           label, pm_verdict_string(score->verdict), score->is_watermarked, score->p_value,
           score->log10_p, score->score, score->num_scored_tokens, score->num_tokens,
           score->profile, score->profile_name);
    for (size_t i = 0; i < score->n_spans; i++)
        printf("%s: span %zu to %zu, log10 %.9g\n", label, score->spans[i].token_start,
               score->spans[i].token_end, score->spans[i].log10_p);
}

static void print_counts(const char *label, pm_sampler *sampler, int32_t slot)
{
    GUARDED(pm_counts, counts, PM_COUNTS_INIT);
    MUST(pm_sampler_counts(sampler, slot, counts, &error));
    REQUIRE(counts->struct_size == sizeof *counts);
    printf("%s: prompt %d, length %d, marked %d, repeated %d, unmarked %d, forced %d, done %d\n",
           label, counts->prompt_length, counts->length, counts->marked, counts->repeated,
           counts->unmarked, counts->forced, counts->finished);
}

static void print_fingerprint(const char *label, const pm_config *config)
{
    char fingerprint[PM_FINGERPRINT_SIZE];
    MUST(pm_config_fingerprint(config, fingerprint, &error));
    printf("%s: fingerprint %s\n", label, fingerprint);
}

static uint32_t scramble(uint32_t x)
{
    x = (x ^ x >> 15) * 0x2C1B3C6Du;
    x = (x ^ x >> 12) * 0x297A2D39u;
    return x ^ x >> 15;
}

/* The model: logits from 0 to 4, exact in float32, that depend only on the position. */
static void fill_logits(float *logits, size_t positions, uint32_t first)
{
    for (uint32_t i = 0; i < positions * VOCAB; i++)
        logits[i] = (float)(scramble(first * VOCAB + i + 1) % 256) / 64;
}

static pm_config *parse(const char *yaml)
{
    pm_config *config;
    MUST(pm_config_parse(yaml, strlen(yaml), NULL, &config, &error));
    return config;
}

static pm_config *load(const char *path)
{
    pm_config *config;
    MUST(pm_config_load(path, &config, &error));
    return config;
}

static const char *in_scratch(const char *name)
{
    static char path[sizeof scratch + 32];
    snprintf(path, sizeof path, "%s/%s", scratch, name);
    return path;
}

static void count_warning(void *count, const char *message)
{
    *(int *)count += message[0] != '\0';
}

static pm_sampler *sampler_for(const pm_config *config, int *warnings)
{
    GUARDED(pm_sampler_options, options, PM_SAMPLER_OPTIONS_INIT);
    options->vocab_size = VOCAB;
    options->num_valid_tokens = VOCAB - 2;
    options->max_batch = ROWS;
    options->max_length = 2 * LENGTH;
    options->max_draft = 4;
    options->threads = 2;
    options->warn = warnings ? count_warning : NULL;
    options->warn_user = warnings;
    size_t size = 0;
    pm_sampler *sampler;
    MUST(pm_sampler_size(options, &size, &error));
    MUST(pm_sampler_create(config, options, &sampler, &error));
    REQUIRE(size > 0 && pm_sampler_backend(sampler) == pm_backend_auto());
    pm_sampler_set_stream(sampler, NULL);
    return sampler;
}

static void start(pm_sampler *sampler, int32_t slot, uint64_t seed)
{
    GUARDED(pm_request, request, PM_REQUEST_INIT);
    request->seed = &seed;
    request->prompt = (const int32_t[]){5, 6, 7};
    request->prompt_length = 3;
    MUST(pm_sampler_start(sampler, slot, request, &error));
}

static void generate(pm_sampler *sampler, int32_t slot, int32_t *tokens, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        float logits[VOCAB];
        fill_logits(logits, 1, i);
        MUST(pm_sampler_next(sampler, slot, logits, &tokens[i], &error));
    }
}

static void mark(const pm_config *config, int32_t tokens[LENGTH])
{
    pm_sampler *sampler = sampler_for(config, NULL);
    start(sampler, 0, 1);
    generate(sampler, 0, tokens, LENGTH);
    pm_sampler_destroy(sampler);
}

static void names(void)
{
    REQUIRE(pm_version()[0] && pm_status_string(PM_ERR_IO)[0]);
    REQUIRE(pm_row_status_string(PM_ROW_FULL)[0]);
    MUST(pm_backend_check(PM_BACKEND_SCALAR, &error));
    for (pm_backend backend = PM_BACKEND_AUTO; backend <= PM_BACKEND_CUDA; backend++)
        printf("back end %d: %s\n", backend, pm_backend_name(backend));
}

static void stored_config(void)
{
    pm_config *config = load("stored/config/philomark.yaml");
    GUARDED(pm_config_info, info, PM_CONFIG_INFO_INIT);
    MUST(pm_config_get_info(config, info, &error));
    REQUIRE(info->struct_size == sizeof *info);
    printf("ring: %zu profiles, active %zu, at least %zu tokens, threshold %g\n", info->n_profiles,
           info->active, info->min_scored_tokens, info->p_value_threshold);
    for (size_t i = 0; i < info->n_profiles; i++) {
        GUARDED(pm_profile_info, profile, PM_PROFILE_INFO_INIT);
        MUST(pm_config_get_profile(config, i, profile, &error));
        REQUIRE(profile->struct_size == sizeof *profile && !profile->tokenizer);
        printf("profile %s: %s, from %s, width %zu, exclusions %s\n", profile->name,
               profile->algorithm, profile->key_source, profile->context_width,
               profile->exclusions ? strrchr(profile->exclusions, '/') + 1 : "none");
    }
    print_fingerprint("ring", config);
    char *json;
    MUST(pm_config_export_vllm(config, &json, &error));
    for (const char *at = json; *at; at++)
        if (*at != ' ')
            putchar(*at);
    putchar('\n');
    pm_string_destroy(json);
    pm_config_destroy(config);
}

static void made_config(void)
{
    const pm_override overrides[] = {{"secret_file", "stored/config/secret.hex"},
                                     {"deduplicate_scores", "false"},
                                     {"sampling", "{\"top_p\": 0.9}"}};
    pm_config *config;
    MUST(pm_config_create("inputs/philomark.yaml", overrides, 3, &config, &error));
    int warnings = 0;
    pm_config_warnings(config, count_warning, &warnings);
    REQUIRE(warnings > 0);
    print_fingerprint("overridden", config);

    char *json;
    MUST(pm_config_describe(config, &json, &error));
    pm_config_destroy(config);
    config = parse(json);
    print_fingerprint("described", config);
    pm_string_destroy(json);
    pm_config_destroy(config);

    struct stat file;
    const pm_override fresh = {"secret_file", in_scratch("secret")};
    MUST(pm_secret_generate(fresh.value, &error));
    REQUIRE(pm_secret_generate(fresh.value, &error) == PM_ERR_IO);
    REQUIRE(stat(fresh.value, &file) == 0 && (file.st_mode & 0777) == 0600);
    MUST(pm_config_create(NULL, &fresh, 1, &config, &error));
    pm_config_destroy(config);
    REQUIRE(remove(fresh.value) == 0);
}

static void round_trip(const char *label, pm_config *config)
{
    int32_t tokens[LENGTH];
    mark(config, tokens);
    print_ids(label, tokens, LENGTH);

    pm_detector *detector;
    GUARDED(pm_score, score, PM_SCORE_INIT);
    MUST(pm_detector_create(config, &detector, &error));
    pm_config_destroy(config);
    MUST(pm_detector_score(detector, tokens, LENGTH, score, &error));
    print_score(label, score);
    pm_detector_destroy(detector);
}

static void requests(const pm_config *config)
{
    int warnings = 0;
    int32_t tokens[LENGTH];
    pm_sampler *sampler = sampler_for(config, &warnings);
    GUARDED(pm_request, request, PM_REQUEST_INIT);
    request->seed = &(const uint64_t){9};
    request->temperature = 0.7f;
    request->top_k = 20;
    request->top_p = 0.9f;
    request->min_p = 0.05f;
    request->repetition_penalty = 1.2f;
    request->frequency_penalty = 0.3f;
    request->presence_penalty = 0.4f;
    request->max_tokens = 24;
    MUST(pm_sampler_start(sampler, 0, request, &error));
    generate(sampler, 0, tokens, 24);
    print_ids("filtered", tokens, 24);
    print_counts("filtered", sampler, 0);

    request->stop_tokens = (const int32_t[]){VOCAB - 3, tokens[0]};
    request->num_stop_tokens = 2;
    MUST(pm_sampler_start(sampler, 0, request, &error));
    generate(sampler, 0, tokens, 1);
    print_counts("stopped", sampler, 0);

    start(sampler, 0, 2);
    *request = request_initial;
    request->watermark = 0;
    MUST(pm_sampler_update(sampler, 0, request, &error));
    generate(sampler, 0, tokens, 16);
    print_ids("opted out", tokens, 16);

    const int earlier = warnings;
    *request = request_initial;
    request->temperature = 0;
    MUST(pm_sampler_update(sampler, 0, request, &error));
    generate(sampler, 0, tokens, 8);
    print_ids("greedy", tokens, 8);
    print_counts("greedy", sampler, 0);
    REQUIRE(warnings > earlier);
    pm_sampler_destroy(sampler);
}

static void batches(const pm_config *config)
{
    pm_sampler *sampler = sampler_for(config, NULL);
    start(sampler, 0, 3);
    MUST(pm_sampler_append(sampler, 0, (const int32_t[]){1, 2, 3, 4, 1, 2, 3, 4, 9}, 9, &error));
    MUST(pm_sampler_rollback(sampler, 0, 1, &error));
    MUST(pm_sampler_fork(sampler, 0, 1, &(const uint64_t){4}, &error));

    float logits[ROWS * VOCAB], probabilities[ROWS];
    int32_t tokens[ROWS], counts[ROWS];
    pm_row_status statuses[ROWS];
    uint8_t finished[ROWS];
    GUARDED(pm_step_args, step, PM_STEP_ARGS_INIT);
    step->rows = ROWS;
    step->slots = (const int32_t[]){1, -1, 0};
    step->logits = logits;
    step->tokens = tokens;
    step->counts = counts;
    step->probabilities = probabilities;
    step->finished = finished;
    step->statuses = statuses;
    fill_logits(logits, ROWS, 0);
    MUST(pm_sampler_step(sampler, step, &error));
    print_ids("step", tokens, ROWS);
    print_ids("step counts", counts, ROWS);
    print_floats("step probabilities", probabilities, ROWS);
    print_ids("step statuses", statuses, ROWS);
    REQUIRE(!finished[0] && !finished[2]);
    print_counts("step", sampler, 1);

    MUST(pm_sampler_release(sampler, 1, &error));
    REQUIRE(pm_sampler_step(sampler, step, &error) == PM_ERR_ROW);
    print_ids("step with a free slot", statuses, ROWS);
    MUST(pm_sampler_check(sampler, &error));

    int32_t history[LENGTH];
    size_t length;
    MUST(pm_sampler_history(sampler, 0, history, LENGTH, &length, &error));
    print_ids("history", history, length);
    pm_sampler_destroy(sampler);
}

static void speculation(const pm_config *config)
{
    pm_sampler *sampler = sampler_for(config, NULL);
    int32_t drafts[4], tokens[5], count;
    start(sampler, 0, 5);
    MUST(pm_sampler_append(sampler, 0, (const int32_t[]){1, 2, 3, 4, 8, 1, 2}, 7, &error));
    GUARDED(pm_draft_args, draft, PM_DRAFT_ARGS_INIT);
    draft->rows = 1;
    draft->max_ngram = 3;
    draft->max_draft = 4;
    draft->drafts = drafts;
    draft->counts = &count;
    MUST(pm_sampler_draft(sampler, draft, &error));
    print_ids("a slot's draft", drafts, (size_t)count);

    /* The model is sure of the first two drafts. */
    float logits[5 * VOCAB];
    fill_logits(logits, 5, 0);
    logits[drafts[0]] = logits[VOCAB + drafts[1]] = 50;
    GUARDED(pm_step_args, verify, PM_STEP_ARGS_INIT);
    verify->rows = 1;
    verify->logits = logits;
    verify->max_draft = 4;
    verify->drafts = drafts;
    verify->draft_counts = (const int32_t[]){count};
    verify->tokens = tokens;
    verify->counts = &count;
    MUST(pm_sampler_verify(sampler, verify, &error));
    print_ids("verified", tokens, (size_t)count);
    pm_sampler_destroy(sampler);
}

static const int32_t engine_tokens[ROWS][12] = {
    {9, 9, 1, 2, 3, 4, 5, 1, 2, 3, 4}, {9, 1, 2, 3, 4, 5, 6, 7}, {1, 2, 3, 4, 8, 7, 1, 2, 3, 4}};
static const int32_t prompt_lengths[ROWS] = {2, 1, 5}, total_lengths[ROWS] = {11, 8, 10};
static const pm_history engine_history = {engine_tokens, 12,       prompt_lengths,
                                          total_lengths, PM_INT32, 0};

static void stateless_mask(uint8_t skip[ROWS], int32_t include_prompt)
{
    size_t size;
    pm_row_status statuses[ROWS];
    GUARDED(pm_mask_args, mask, PM_MASK_ARGS_INIT);
    mask->rows = ROWS;
    mask->history = engine_history;
    mask->context_width = 4;
    mask->include_prompt = mask->skip_partial = include_prompt;
    mask->skip = skip;
    mask->statuses = statuses;
    MUST(pm_mask_workspace(mask, &size, &error));
    void *workspace = malloc(size + 1);
    MUST(pm_mask(mask, workspace, size, NULL, &error));
    free(workspace);
    print_ids("mask", (const int32_t[]){skip[0], skip[1], skip[2]}, ROWS);
    print_ids("mask statuses", statuses, ROWS);
}

static void stateless_draw(const pm_config *config)
{
    uint8_t skip[ROWS];
    stateless_mask(skip, 1);
    stateless_mask(skip, 0);

    size_t size;
    float logits[ROWS * VOCAB], probabilities[ROWS];
    int32_t tokens[ROWS];
    pm_row_status statuses[ROWS];
    fill_logits(logits, ROWS, 7);
    GUARDED(pm_draw_args, draw, PM_DRAW_ARGS_INIT);
    draw->rows = ROWS;
    draw->logits = logits;
    draw->vocab_size = VOCAB;
    draw->history = engine_history;
    draw->skip = skip;
    draw->seeds = (const uint64_t[]){11, 12, 13};
    draw->temperatures = (const float[]){1, 0.5f, 2};
    draw->top_ks = (const int32_t[]){0, 10, 30};
    draw->top_ps = (const float[]){0.9f, 1, 0.8f};
    draw->min_ps = (const float[]){0, 0.1f, 0};
    draw->repetition_penalties = (const float[]){1.3f, 1, 1};
    draw->frequency_penalties = (const float[]){0, 0.5f, 0};
    draw->presence_penalties = (const float[]){0, 0, 0.5f};
    draw->tokens = tokens;
    draw->probabilities = probabilities;
    draw->statuses = statuses;
    MUST(pm_draw_workspace(draw, &size, &error));
    void *workspace = malloc(size + 1);
    MUST(pm_draw(config, draw, workspace, size, NULL, &error));
    free(workspace);
    print_ids("draw", tokens, ROWS);
    print_floats("draw probabilities", probabilities, ROWS);
    print_ids("draw statuses", statuses, ROWS);
}

static void stateless_draft(void)
{
    size_t size;
    int32_t drafts[ROWS][4], counts[ROWS];
    pm_row_status statuses[ROWS];
    GUARDED(pm_draft_args, draft, PM_DRAFT_ARGS_INIT);
    draft->rows = ROWS;
    draft->history = engine_history;
    draft->max_ngram = 3;
    draft->max_draft = 4;
    draft->caps = (const int32_t[]){4, 4, 2};
    draft->drafts = drafts;
    draft->counts = counts;
    draft->statuses = statuses;
    MUST(pm_draft_workspace(draft, &size, &error));
    void *workspace = malloc(size + 1);
    MUST(pm_draft(draft, workspace, size, NULL, &error));
    free(workspace);
    for (size_t row = 0; row < ROWS; row++)
        print_ids("draft", drafts[row], (size_t)counts[row]);
    print_ids("draft statuses", statuses, ROWS);
}

static void fill_unmarked(int32_t *tokens, uint32_t count, uint32_t text)
{
    for (uint32_t i = 0; i < count; i++)
        tokens[i] = (int32_t)(scramble(text << 16 | i) % 1000);
}

static void detection(const pm_config *config)
{
    enum { BEFORE = 200, TOTAL = BEFORE + LENGTH + 100 };
    int32_t tokens[TOTAL];
    double weights[TOTAL], scores[8];
    fill_unmarked(tokens, TOTAL, 1);
    mark(config, tokens + BEFORE);
    for (size_t i = 0; i < TOTAL; i++)
        weights[i] = (double)(i % 4);

    pm_detector *original, *detector;
    MUST(pm_detector_create(config, &original, &error));
    MUST(pm_detector_clone(original, &detector, &error));
    pm_detector_destroy(original);
    GUARDED(pm_score, score, PM_SCORE_INIT);
    MUST(pm_detector_score(detector, tokens, BEFORE, score, &error));
    print_score("unmarked", score);
    MUST(pm_detector_score(detector, NULL, 0, score, &error));
    print_score("empty", score);
    MUST(pm_detector_examine(detector, &(pm_sequence){tokens, TOTAL, NULL}, 1, PM_DETECT_SPANS,
                             score, &error));
    print_score("quoted", score);
    MUST(
        pm_detector_examine(detector, &(pm_sequence){tokens, TOTAL, weights}, 1, 0, score, &error));
    print_score("weighted", score);
    MUST(pm_detector_token_scores(detector, 0, tokens, 8, scores, &error));
    for (size_t i = 0; i < 8; i++)
        printf("token %zu: score %.9g\n", i, scores[i]);

    REQUIRE(pm_detector_score(detector, (const int32_t[]){-1}, 1, score, &error) == PM_ERR_TOKEN);
    score->struct_size = 0;
    REQUIRE(pm_detector_score(detector, tokens, 8, score, &error) == PM_ERR_ARGUMENT);
    pm_detector_destroy(detector);
}

static void calibration(const pm_config *config)
{
    pm_calibrator *calibrator;
    GUARDED(pm_calibrator_options, options, PM_CALIBRATOR_OPTIONS_INIT);
    options->profile = "default";
    options->min_documents = 3;
    options->max_memory = 1 << 20;
    MUST(pm_calibrator_create(config, options, &calibrator, &error));
    for (uint32_t text = 1; text <= 300; text++) {
        int32_t tokens[LENGTH];
        fill_unmarked(tokens, LENGTH, text);
        fill_unmarked(tokens, 12, text % 2); /* two kinds of boilerplate */
        MUST(pm_calibrator_add(calibrator, tokens, LENGTH, &error));
    }
    GUARDED(pm_calibration, report, PM_CALIBRATION_INIT);
    MUST(pm_calibrator_finish(calibrator, in_scratch("exclusions"), report, &error));
    REQUIRE(report->struct_size == sizeof *report && remove(in_scratch("exclusions")) == 0);
    printf("calibration: %" PRIu64 " texts, %" PRIu64 " tokens, %" PRIu64 " exclusions, %" PRIu64
           " forgotten, %" PRIu64 " suspects\n",
           report->n_texts, report->n_tokens, report->n_exclusions, report->n_forgotten,
           report->n_suspects);
    const pm_rate rates[] = {report->before, report->after};
    for (size_t i = 0; i < 2; i++)
        printf("calibration: %" PRIu64 " flagged, rate %.6g, from %.6g to %.6g\n", rates[i].flagged,
               rates[i].rate, rates[i].low, rates[i].high);
    pm_calibrator_destroy(calibrator);
}

static void tokenizers(void)
{
    static const char text[] = "in the caf\xC3\xA9<end>";
    pm_tokenizer *tokenizer;
    MUST(pm_tokenizer_load("inputs", &tokenizer, &error));
    printf("tokenizer: %d tokens, fingerprint ", pm_tokenizer_vocab_size(tokenizer));
    for (size_t i = 0; i < PM_TOKENIZER_FINGERPRINT_SIZE; i++)
        printf("%02x", pm_tokenizer_fingerprint(tokenizer)[i]);
    putchar('\n');

    pm_encoder *encoder;
    const int32_t *tokens;
    const pm_byte_range *offsets;
    size_t count, size;
    char decoded[sizeof text];
    MUST(pm_encoder_create(tokenizer, &encoder, &error));
    MUST(pm_encoder_encode(encoder, text, strlen(text), &tokens, &count, &offsets, &error));
    for (size_t i = 0; i < count; i++)
        printf("encoded: %d from %zu to %zu\n", tokens[i], offsets[i].start, offsets[i].end);
    MUST(pm_tokenizer_decode(tokenizer, tokens, count, decoded, sizeof decoded, &size, &error));
    REQUIRE(size == strlen(text) && memcmp(decoded, text, size) == 0);
    REQUIRE(pm_encoder_encode(encoder, "\xFF", 1, &tokens, &count, NULL, &error) == PM_ERR_FORMAT);
    pm_encoder_destroy(encoder);
    pm_tokenizer_destroy(tokenizer);
    REQUIRE(pm_tokenizer_parse("[", 1, &tokenizer, &error) == PM_ERR_FORMAT);
}

static void text_detection(const pm_config *config)
{
    /* This tokenizer's ids below 256 are bytes, and it merges none of those that the model draws.
     */
    int32_t tokens[LENGTH];
    char text[LENGTH];
    mark(config, tokens);
    for (size_t i = 0; i < LENGTH; i++)
        text[i] = (char)tokens[i];

    pm_text_detector *original, *detector;
    MUST(pm_text_detector_create(config, &original, &error));
    MUST(pm_text_detector_clone(original, &detector, &error));
    pm_text_detector_destroy(original);
    const pm_byte_range *bytes;
    GUARDED(pm_score, score, PM_SCORE_INIT);
    GUARDED(pm_text_input, input, PM_TEXT_INPUT_INIT);
    input->text = text;
    input->size = LENGTH;
    MUST(pm_text_detector_examine(detector, input, PM_DETECT_SPANS, score, &bytes, &error));
    print_score("text", score);
    for (size_t i = 0; i < score->n_spans; i++)
        printf("text: bytes %zu to %zu\n", bytes[i].start, bytes[i].end);

    *input = input_initial;
    MUST(pm_text_detector_encode(detector, 0, text, 4, &input->tokens, &input->n_tokens, NULL,
                                 &error));
    input->weights = (const double[]){1, 2, 0, 3};
    input->n_weights = 4;
    MUST(pm_text_detector_examine(detector, input, 0, score, NULL, &error));
    print_score("weighted ids", score);
    MUST(pm_detector_score(pm_text_detector_base(detector), tokens, LENGTH, score, &error));
    print_score("ids", score);
    REQUIRE(pm_text_detector_tokenizer(detector, 0) != NULL);
    pm_text_detector_destroy(detector);
}

static void refusals(void)
{
    pm_config *config;
    REQUIRE(pm_config_load("absent.yaml", &config, &error) == PM_ERR_IO && !config);
    REQUIRE(pm_config_parse("{key: 1, no_such: 1}", 20, NULL, &config, NULL) == PM_ERR_CONFIG);
    REQUIRE(pm_config_parse("key_file: absent", 16, NULL, &config, NULL) == PM_ERR_KEY);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0); /* so that a crash shows how far it came */
    REQUIRE(argc == 2 && chdir(argv[1]) == 0 && mkdtemp(scratch));
    names();
    stored_config();
    made_config();
    round_trip("raw key", parse("key: 42"));
    round_trip("dual key", parse("{key: 42, algorithm: dual_key_gumbel, alpha: 0.3}"));
    round_trip("width 1", parse("{key: 7, context_width: 1, deduplicate_contexts: all}"));
    round_trip("label", parse("{secret_file: stored/config/secret.hex, key_label: other}"));
    round_trip("ring", load("stored/config/philomark.yaml"));

    pm_config *config = load("inputs/philomark.yaml");
    print_fingerprint("with a tokenizer", config);
    requests(config);
    batches(config);
    speculation(config);
    stateless_draw(config);
    stateless_draft();
    detection(config);
    calibration(config);
    tokenizers();
    text_detection(config);
    pm_config_destroy(config);
    refusals();
    REQUIRE(rmdir(scratch) == 0);
    return 0;
}
