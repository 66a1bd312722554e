/* `philomark calibrate`: learns exclusions from unmarked text, and reports false-positive rates. */
#include "cli/cli.h"
#include "commands.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json_write.h"
#include "cli/records.h"
#include "output/overwrite.h"

#include <philomark/detect.h>
#include <philomark/text.h>

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

typedef struct calibrate_options {
    const char *config;
    pm_cli_overrides overrides;
    const char *profile;
    const char *output;
    uint64_t min_documents;
    uint64_t max_memory;
    pm_corpus_options input;
    pm_operands paths;
} calibrate_options;

typedef struct calibrate_run {
    pm_config *config;
    pm_config_info ring;
    pm_profile_info profile;
    pm_calibrator *calibrator;
    pm_tokenizer *tokenizer;
    pm_encoder *encoder;   /* NULL if the profile has no tokenizer. */
    pm_repairer *repairer; /* This and its encoder are NULL unless text is to be repaired. */
    pm_encoder *repair_encoder;
    pm_buffer reserved; /* The files that are never read as input. */
    pm_corpus *corpus;
    pm_record_taker taker;
} calibrate_run;

/* Finds the usual mistakes before a long read. The library checks again when it writes. */
static pm_status check_output(const calibrate_options *asked, pm_error *error)
{
    if (!asked->output || !*asked->output || strcmp(asked->output, "-") == 0)
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "calibrate needs -o FILE, a file for the exclusions");
    for (size_t i = 0; i < asked->paths.count; i++)
        if (pm_cli_same_file(asked->output, asked->paths.items[i]))
            return PM_FAIL(error, PM_ERR_ARGUMENT, "%s is an input, so it cannot be the output",
                           asked->output);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", asked->output);
    if (access(dirname(path), W_OK | X_OK) != 0)
        return pm_fail_io(error, errno, "write", asked->output);
    PM_TRY(pm_cli_check_output(asked->output, asked->config, error));
    return pm_check_exclusions_path(asked->output, error);
}

static pm_status find_profile(calibrate_run *run, const char *name, pm_error *error)
{
    PM_TRY(pm_config_get_info(run->config, &run->ring, error));
    if (!name)
        return pm_config_get_profile(run->config, run->ring.active, &run->profile, error);
    for (size_t i = 0; i < run->ring.n_profiles; i++) {
        PM_TRY(pm_config_get_profile(run->config, i, &run->profile, error));
        if (strcmp(run->profile.name, name) == 0)
            return PM_OK;
    }
    return PM_FAIL(error, PM_ERR_CONFIG,
                   "--profile names no profile of the config; 'philomark info' lists them");
}

static pm_status open_corpus(calibrate_run *run, const calibrate_options *asked, pm_error *error)
{
    /* The config may name our output already, which `input.outputs` would not allow. */
    pm_buffer_append(&run->reserved, asked->output, strlen(asked->output) + 1);
    PM_TRY(pm_cli_config_files(run->config, asked->config, &run->reserved, error));
    pm_corpus_options input = asked->input;
    input.reserved = pm_buffer_slice(&run->reserved);
    input.announce = pm_cli_announce;
    return pm_cli_open_corpus(asked->paths, &input, &run->corpus, error);
}

/* Close the run even after a failure. */
static pm_status open_run(calibrate_run *run, const calibrate_options *asked, pm_error *error)
{
    PM_TRY(pm_cli_load_config(asked->config, &asked->overrides, &run->config, error));
    PM_TRY(find_profile(run, asked->profile, error));
    if (run->profile.tokenizer) {
        PM_TRY(pm_tokenizer_load(run->profile.tokenizer, &run->tokenizer, error));
        PM_TRY(pm_encoder_create(run->tokenizer, &run->encoder, error));
    }
    if (run->tokenizer && run->ring.repair_text) {
        PM_TRY(pm_repairer_create(&run->repairer, error));
        PM_TRY(pm_encoder_create(run->tokenizer, &run->repair_encoder, error));
    }
    pm_calibrator_options options = PM_CALIBRATOR_OPTIONS_INIT;
    options.profile = run->profile.name;
    options.min_documents = (size_t)asked->min_documents;
    options.max_memory = (size_t)asked->max_memory;
    PM_TRY(pm_calibrator_create(run->config, &options, &run->calibrator, error));
    return open_corpus(run, asked, error);
}

static void close_run(calibrate_run *run)
{
    pm_corpus_close(run->corpus);
    pm_buffer_free(&run->reserved);
    pm_calibrator_destroy(run->calibrator);
    pm_encoder_destroy(run->encoder);
    pm_encoder_destroy(run->repair_encoder);
    pm_repairer_destroy(run->repairer);
    pm_tokenizer_destroy(run->tokenizer);
    pm_config_destroy(run->config);
}

static pm_status encode(pm_encoder *encoder, pm_slice text, pm_sequence *ids, pm_error *error)
{
    return pm_encoder_encode(encoder, text.data, text.size, &ids->tokens, &ids->n_tokens, NULL,
                             error);
}

static pm_status add_text(calibrate_run *run, pm_slice text, pm_error *error)
{
    pm_sequence given = {0}, repaired = {0};
    pm_slice repair = text;
    PM_TRY(encode(run->encoder, text, &given, error));
    if (run->repairer)
        PM_TRY(pm_repairer_repair(run->repairer, text.data, text.size, &repair.data, &repair.size,
                                  error));
    if (repair.data == text.data)
        return pm_calibrator_add(run->calibrator, given.tokens, given.n_tokens, error);
    PM_TRY(encode(run->repair_encoder, repair, &repaired, error));
    return pm_calibrator_add_both(run->calibrator, &given, &repaired, error);
}

static pm_status add_record(void *user, const pm_record *record, pm_error *error)
{
    calibrate_run *run = user;
    if (record->text.data)
        return add_text(run, record->text, error);
    return pm_calibrator_add(run->calibrator, record->tokens, record->n_tokens, error);
}

static void note_rate(const char *when, const pm_rate *rate)
{
    pm_cli_note("  %-7s %.2f%% (%" PRIu64 " flagged; 95%% interval %.2f-%.2f%%)", when,
                100 * rate->rate, rate->flagged, 100 * rate->low, 100 * rate->high);
}

static void summarize(const calibrate_run *run, const pm_calibration *found, const char *output)
{
    const double threshold = run->ring.p_value_threshold;
    pm_cli_note("wrote %" PRIu64 " exclusions to %s, from %" PRIu64 " texts (%" PRIu64 " tokens)",
                found->n_exclusions, output, found->n_texts, found->n_tokens);
    pm_cli_note("false positives on held-out texts, where chance gives %g%%:", 100 * threshold);
    note_rate("before:", &found->before);
    note_rate("after:", &found->after);
    if (found->after.low > threshold)
        pm_cli_warn("the rate is still above chance: add more texts, lower --min-documents, or "
                    "check that none of the input is marked");
    if (found->n_forgotten > 0)
        pm_cli_warn("%" PRIu64 " rare pairs were dropped to stay within --max-memory, so some "
                    "shared ones may have been missed",
                    found->n_forgotten);
    if (!run->profile.exclusions)
        pm_cli_note("to use them, name that file as `exclusions` in profile %s of the config",
                    run->profile.name);
}

/* Six digits are more than a rate is known to. */
static void put_share(pm_json_writer *json, const char *name, double share)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%g", share);
    pm_json_put_verbatim(json, name, pm_slice_of(digits));
}

static void put_rate(pm_json_writer *json, const char *name, const pm_rate *rate)
{
    pm_json_open(json, name, '{');
    pm_json_put_integer(json, "flagged", rate->flagged);
    put_share(json, "rate", rate->rate);
    put_share(json, "low", rate->low);
    put_share(json, "high", rate->high);
    pm_json_close(json, '}');
}

static pm_status print_json(const calibrate_run *run, const pm_calibration *found, pm_error *error)
{
    pm_buffer out = {0};
    pm_json_writer json = {.out = &out, .style = PM_JSON_SPACED};
    pm_json_open(&json, NULL, '{');
    pm_json_put_integer(&json, "num_texts", found->n_texts);
    pm_json_put_integer(&json, "num_tokens", found->n_tokens);
    pm_json_put_integer(&json, "num_skipped", run->taker.n_skipped);
    pm_json_put_integer(&json, "num_exclusions", found->n_exclusions);
    pm_json_put_integer(&json, "num_forgotten", found->n_forgotten);
    put_share(&json, "p_value_threshold", run->ring.p_value_threshold);
    put_rate(&json, "before", &found->before);
    put_rate(&json, "after", &found->after);
    pm_json_close(&json, '}');
    pm_buffer_puts(&out, "\n");
    return pm_cli_write_and_free(STDOUT_FILENO, &out, "standard output", error);
}

static pm_status calibrate(calibrate_run *run, const calibrate_options *asked, pm_error *error)
{
    PM_TRY(check_output(asked, error));
    PM_TRY(open_run(run, asked, error));
    run->taker = (pm_record_taker){add_record, run, .has_tokenizer = run->encoder != NULL};
    PM_TRY(pm_cli_take_records(run->corpus, &run->taker, error));

    pm_calibration found = PM_CALIBRATION_INIT;
    PM_TRY(pm_calibrator_finish(run->calibrator, asked->output, &found, error));
    summarize(run, &found, asked->output);
    return isatty(STDOUT_FILENO) ? PM_OK : print_json(run, &found, error);
}

int pm_command_calibrate(int argc, char **argv)
{
    calibrate_options asked = {.input = PM_CORPUS_OPTIONS_INIT};
    const pm_option options[] = {
        PM_OPTION_CONFIG(&asked.config),
        {"output", 'o', "FILE", "where the exclusions go", .text = &asked.output},
        PM_OPTION_TOKENIZER(&asked.overrides.tokenizer),
        PM_OPTIONS_REPAIR(&asked.overrides),
        {"profile", 0, "NAME", "the profile of a key ring (default: the active one)",
         .text = &asked.profile},
        {"min-documents", 0, "N", "exclude what this many texts share (default: 5)",
         .number = &asked.min_documents, .min = 2, .max = INT32_MAX},
        {"max-memory", 0, "SIZE", "the memory for counting (default: 256M)",
         .number = &asked.max_memory, .min = 1 << 20, .max = SIZE_MAX, .is_size = true},
        {0}};
    const pm_usage usage = {
        .synopsis = "calibrate -o FILE [OPTION...] [INPUT...]",
        .description =
            "Learns the boilerplate of UNMARKED texts, so that detection can leave it out, and\n"
            "reports the false-positive rate before and after, on texts it did not learn from.",
        .options = options,
        .input = &asked.input,
        .max_operands = SIZE_MAX};
    asked.paths = pm_cli_parse(&usage, argc, argv);

    calibrate_run run = {.ring = PM_CONFIG_INFO_INIT, .profile = PM_PROFILE_INFO_INIT};
    pm_error error;
    const pm_status status = calibrate(&run, &asked, &error);
    close_run(&run);
    if (status != PM_OK)
        return pm_cli_fail("%s", error.message);
    return run.taker.n_skipped > 0 ? PM_EXIT_RECORDS : PM_EXIT_OK;
}
