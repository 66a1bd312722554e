/* `philomark detect`: scores each record of a corpus, or each group of them. */
#include "cli/cli.h"
#include "commands.h"
#include "grouping.h"

#include "base/error.h"
#include "input/pipeline.h"
#include "output/damage.h"
#include "output/display.h"
#include "output/output.h"
#include "output/receipt.h"
#include "output/report.h"
#include "output/signing_key.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct detect_options {
    pm_operands paths;
    pm_corpus_options input;
    const char *config;
    const char *signing_key;
    pm_cli_overrides overrides;
    const char *outputs[2]; /* The results, and the report or NULL. */
    uint64_t threads;
    uint64_t max_memory;
    bool pool;
    bool spans;
    bool resume;
    bool json;
    bool quiet;
    bool token_scores;
} detect_options;

enum { RESULTS, REPORT };

typedef struct detect_run {
    /* Fixed while the threads run. */
    const detect_options *asked;
    pm_config *config;
    pm_config_info ring;
    pm_buffer config_files;
    pm_text_detector *detector; /* Each thread has a clone. */
    pm_corpus *corpus;
    pm_signer *signer;       /* Or NULL. */
    pm_report *report;       /* It has a lock of its own. */
    pm_damage_watch *damage; /* NULL if there is to be no word of it. */
    uint32_t flags;
    pm_table_style style;
    const pm_table_style *table; /* `style`, or NULL for JSON Lines. */

    /* For whichever thread delivers. */
    pm_grouping grouping; /* Without groups, it has no set. */
    pm_output output;
    pm_progress progress;
    bool has_heading;
} detect_run;

static pm_status create_worker(const void *user, void **worker, pm_error *error)
{
    const detect_run *run = user;
    pm_text_detector *clone;
    PM_TRY(pm_text_detector_clone(run->detector, &clone, error));
    *worker = clone;
    return PM_OK;
}

static void destroy_worker(void *worker)
{
    pm_text_detector_destroy(worker);
}

/* Fills `score` and the span_bytes, or queues the text for its group, or fills `problem`. */
static bool examine(const detect_run *run, pm_text_detector *detector, pm_result *result,
                    pm_score *score, pm_buffer *queue, pm_error *problem)
{
    const pm_record *record = result->record;
    const pm_text_input input = pm_record_as_input(record);
    pm_error error;
    const pm_status status =
        run->grouping.set ? pm_grouping_examine(&run->grouping, detector, record, queue, &error)
                          : pm_text_detector_examine(detector, &input, run->flags, score,
                                                     &result->span_bytes, &error);
    if (status != PM_OK)
        pm_explain_failure(problem, record, error.message,
                           status == PM_ERR_CONFIG ? " (--tokenizer names one too)" : "");
    return status == PM_OK;
}

/* The job's counts are the queue of texts for groups, if any, and then a pm_verdict_counts. */
static void score_batch(const void *user, void *worker, pm_job *job)
{
    const detect_run *run = user;
    pm_verdict_counts counts = {0};
    pm_buffer receipt = {0};
    uint32_t index = 0;
    for (const pm_record *record; (record = pm_batch_next(&job->batch)); index++) {
        pm_score score = PM_SCORE_INIT;
        pm_error problem;
        pm_result result = {record, record->problem, &score, .with_spans = run->asked->spans,
                            .with_repair = run->ring.repair_text};
        if (!result.problem && !examine(run, worker, &result, &score, &job->counts, &problem))
            result.problem = problem.message;
        if (run->damage && !result.problem && pm_damage_is_sampled(job->number, index))
            pm_damage_look(run->damage, record->text);
        if (run->grouping.set && !result.problem)
            continue;
        if (run->signer && !result.problem &&
            pm_signer_sign(run->signer, &result, &receipt, &problem) != PM_OK)
            result.problem = problem.message;

        counts.of[result.problem ? PM_VERDICT_ERROR : score.verdict]++;
        pm_write_result_line(&job->output, run->table, &result);
        if (run->report)
            pm_report_add(run->report, &result, job->number << 32 | index);
    }
    pm_buffer_free(&receipt);
    pm_buffer_append(&job->counts, &counts, sizeof counts);
}

static pm_status write_heading_once(detect_run *run, pm_error *error)
{
    if (!run->table || run->has_heading)
        return PM_OK;
    pm_buffer heading = {0};
    pm_write_table_heading(&heading, run->style);
    run->has_heading = true;
    return pm_cli_write_and_free(run->output.descriptor, &heading, run->output.name, error);
}

static pm_status deliver_results(void *user, const pm_job *job, pm_error *error)
{
    detect_run *run = user;
    const pm_slice queue = {job->counts.data, job->counts.size - sizeof(pm_verdict_counts)};
    const pm_verdict_counts *counts = (const pm_verdict_counts *)pm_slice_end(queue);
    PM_TRY(pm_grouping_add(&run->grouping, queue, error));
    run->progress.n_pooled = run->grouping.n_texts;
    if (job->output.size > 0) {
        if (run->progress.visible && isatty(run->output.descriptor))
            pm_progress_hide(&run->progress);
        PM_TRY(write_heading_once(run, error));
    }
    PM_TRY(
        pm_output_write(&run->output, &job->batch, pm_buffer_slice(&job->output), counts, error));
    pm_progress_update(&run->progress, job->batch.progress, &run->output.progress.counts);
    return PM_OK;
}

/* The option that asks for groups, or NULL. */
static const char *group_option(const detect_options *asked)
{
    return asked->input.group_field ? "--group-by" : asked->pool ? "--pool" : NULL;
}

static pm_status check_group_options(const detect_options *asked, pm_error *error)
{
    const char *option = group_option(asked), *field = asked->input.group_field;
    if (!option && asked->max_memory)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "--max-memory needs --group-by or --pool");
    if (field && !*field)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "--group-by needs the name of a field");
    const struct {
        bool is_given;
        const char *name, *reason;
    } others[] = {
        {field && asked->pool, "--pool", "it makes one group of all the texts"},
        {asked->signing_key != NULL, "--sign", "a receipt is for one text"},
        {asked->spans, "--spans", "a passage lies in one text"},
        {asked->outputs[REPORT] != NULL, "--html", "the report is of single texts"},
        {asked->resume, "--resume", "a group needs all its texts in one scan"},
    };
    for (size_t i = 0; option && i < PM_COUNT(others); i++)
        if (others[i].is_given)
            return PM_FAIL(error, PM_ERR_ARGUMENT, "%s cannot go with %s, as %s", others[i].name,
                           option, others[i].reason);
    return PM_OK;
}

static pm_status check_options(const detect_options *asked, pm_error *error)
{
    PM_TRY(check_group_options(asked, error));
    const char *report = asked->outputs[REPORT];
    if (asked->token_scores && !report)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "--html-token-scores needs --html");
    if (report && (strcmp(report, "-") == 0 || pm_cli_same_file(report, asked->outputs[RESULTS])))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "--html needs a file of its own");
    if (report && asked->resume)
        return PM_FAIL(
            error, PM_ERR_ARGUMENT,
            "--html cannot go with --resume, as the report needs every record; leave out "
            "--html to finish the results, or --resume to start over");
    for (size_t i = 0; i < asked->input.n_outputs; i++)
        PM_TRY(pm_cli_check_output(asked->outputs[i], asked->config, error));
    return PM_OK;
}

static void announce(void *user, const char *source, const char *choice)
{
    detect_run *run = user;
    if (run->asked->quiet && !pm_slice_starts(pm_slice_of(choice), PM_WARNING))
        return;
    pm_progress_hide(&run->progress);
    pm_cli_announce(NULL, source, choice);
}

/* Keys and the config's files are kept out of the scan: by chance, a report might quote a key. */
static pm_status open_corpus(detect_run *run, pm_error *error)
{
    const char *key = run->asked->signing_key;
    if (key)
        pm_buffer_printf(&run->config_files, "%s%c%s" PM_PUBLIC_KEY_SUFFIX "%c", key, '\0', key,
                         '\0');
    PM_TRY(pm_cli_config_files(run->config, run->asked->config, &run->config_files, error));
    pm_corpus_options input = run->asked->input;
    input.reserved = pm_buffer_slice(&run->config_files);
    input.digests_inputs = run->asked->outputs[REPORT] != NULL;
    input.announce = announce;
    input.user = run;
    return pm_cli_open_corpus(run->asked->paths, &input, &run->corpus, error);
}

/* The output is opened last, so that a mistake in anything else leaves it as it was. */
static pm_status prepare(detect_run *run, pm_error *error)
{
    const detect_options *asked = run->asked;
    PM_TRY(check_options(asked, error));
    PM_TRY(pm_cli_load_config(asked->config, &asked->overrides, &run->config, error));
    PM_TRY(pm_config_get_info(run->config, &run->ring, error));
    if (asked->signing_key)
        PM_TRY(pm_signer_create(asked->signing_key, run->config, &run->signer, error));
    PM_TRY(open_corpus(run, error));
    PM_TRY(pm_text_detector_create(run->config, &run->detector, error));
    const bool of_groups = group_option(asked) != NULL;
    if (of_groups)
        PM_TRY(pm_grouping_start(&run->grouping, run->config, run->detector, asked->pool,
                                 (size_t)asked->max_memory, error));
    if (asked->outputs[REPORT])
        PM_TRY(pm_report_open(asked->outputs[REPORT], run->config, run->flags, asked->token_scores,
                              &run->report, error));
    const pm_output_request output = {asked->outputs[RESULTS],
                                      asked->resume,
                                      of_groups,
                                      run->config,
                                      &asked->input,
                                      run->flags,
                                      run->signer ? pm_signer_identity(run->signer)
                                                  : pm_slice_of("")};
    PM_TRY(pm_output_open(&run->output, &output, run->corpus, error));

    /* A table has no room for receipts. */
    if (!asked->json && !run->signer && isatty(run->output.descriptor))
        run->table = &run->style;
    run->style = (pm_table_style){pm_colour_is_welcome(), run->ring.n_profiles > 1, of_groups};
    if (asked->quiet)
        return PM_OK;
    if (run->output.progress.records > 0)
        pm_cli_note("resuming %s after %" PRIu64 " records", run->output.name,
                    run->output.progress.records);
    pm_progress_start(&run->progress, run->corpus, run->output.descriptor);
    return PM_OK;
}

static void print_summary(const detect_run *run, double seconds)
{
    const pm_verdict_counts *counts = &run->output.progress.counts;
    const double threshold = run->ring.p_value_threshold;
    if (run->grouping.set)
        pm_grouping_print_summary(&run->grouping, counts->of[PM_VERDICT_ERROR], threshold, seconds);
    else
        pm_print_summary(counts, "text", threshold, seconds);
}

static pm_status detect(detect_run *run, pm_damage_watch *damage, pm_error *error)
{
    const double started_at = pm_cli_seconds();
    PM_TRY(prepare(run, error));
    run->damage = run->ring.repair_text || run->asked->quiet ? NULL : damage;
    const pm_pipeline pipeline = {pm_cli_threads(run->asked->threads),
                                  run,
                                  create_worker,
                                  destroy_worker,
                                  score_batch,
                                  deliver_results};
    const pm_status status = pm_pipeline_run(&pipeline, run->corpus, error);
    pm_progress_hide(&run->progress);
    PM_TRY(status);
    if (run->grouping.set) {
        PM_TRY(write_heading_once(run, error));
        PM_TRY(pm_grouping_write(&run->grouping, &run->output, run->table, error));
    }
    PM_TRY(pm_output_finish(&run->output, error));
    if (run->report)
        PM_TRY(pm_report_finish(run->report, run->corpus, error));
    if (!run->asked->quiet)
        print_summary(run, pm_cli_seconds() - started_at);
    pm_damage_tell(damage);
    return PM_OK;
}

static void parse(detect_options *asked, int argc, char **argv)
{
    const pm_option options[] = {
        PM_OPTION_CONFIG(&asked->config),
        PM_OPTION_TOKENIZER(&asked->overrides.tokenizer),
        PM_OPTIONS_REPAIR(&asked->overrides),
        {"spans", 0, NULL, "find marked passages inside longer texts", .flag = &asked->spans},
        {"group-by", 0, "PATH", "give one verdict for each value of this field",
         .text = &asked->input.group_field},
        {"pool", 0, NULL, "give one verdict for all the texts together", .flag = &asked->pool},
        {"max-memory", 0, "SIZE", "the memory for groups (default: 1G)",
         .number = &asked->max_memory, .min = 1, .max = SIZE_MAX, .is_size = true},
        {"output", 'o', "FILE", "write the results to FILE, as JSON Lines",
         .text = &asked->outputs[RESULTS]},
        {"resume", 0, NULL, "finish the output of a scan that was stopped", .flag = &asked->resume},
        {"html", 0, "FILE", "write a report too, as one web page", .text = &asked->outputs[REPORT]},
        {"html-token-scores", 0, NULL, "shade each token in it; this helps a forger",
         .flag = &asked->token_scores},
        PM_OPTION_SIGN(&asked->signing_key),
        {"json", 0, NULL, "write JSON Lines even to a terminal", .flag = &asked->json},
        {"quiet", 'q', NULL, "show no progress bar, notes or summary", .flag = &asked->quiet},
        PM_OPTION_THREADS(&asked->threads),
        {0}};
    const pm_usage usage = {
        .synopsis = "detect [-c CONFIG] [OPTION...] [INPUT...]",
        .description =
            "Looks for the mark in each record of files, folders or standard input.\n"
            "A terminal gets a table; a pipe or a file gets JSON Lines, in input order.\n"
            "Exit status: 0 all were scored, 1 some were not, 2 wrong usage, config or I/O.",
        .options = options,
        .input = &asked->input,
        .max_operands = SIZE_MAX};
    asked->paths = pm_cli_parse(&usage, argc, argv);
    asked->input.outputs = asked->outputs;
    asked->input.n_outputs = asked->outputs[REPORT] ? 2 : 1;
}

int pm_command_detect(int argc, char **argv)
{
    detect_options asked = {.input = PM_CORPUS_OPTIONS_INIT, .outputs = {"-"}};
    parse(&asked, argc, argv);

    detect_run run = {
        .asked = &asked, .ring = PM_CONFIG_INFO_INIT, .flags = asked.spans ? PM_DETECT_SPANS : 0};
    pm_damage_watch damage = {false};
    pm_error error;
    const pm_status status = detect(&run, &damage, &error);
    pm_output_release(&run.output);
    pm_group_set_destroy(run.grouping.set);
    pm_report_destroy(run.report);
    pm_signer_destroy(run.signer);
    pm_text_detector_destroy(run.detector);
    pm_corpus_close(run.corpus);
    pm_buffer_free(&run.config_files);
    pm_config_destroy(run.config);

    if (status != PM_OK)
        return pm_cli_fail("%s", error.message);
    return run.output.progress.counts.of[PM_VERDICT_ERROR] > 0 ? PM_EXIT_RECORDS : PM_EXIT_OK;
}
