/* `philomark diagnose`: pools all texts, and tries the config's keys under other settings. */
#include "cli/cli.h"
#include "commands.h"

#include "base/error.h"
#include "base/tokenizer_files.h"
#include "base/utf8.h"
#include "cli/records.h"
#include "config/variants.h"
#include "output/diagnosis.h"

#include <inttypes.h>
#include <unistd.h>

/* A text's evidence grows with the ring, so a long one is pooled in pieces of about this cost. */
enum { PIECE_EVIDENCE_BYTES = 128 << 20, TOKEN_EVIDENCE_BYTES = 2 * 24, LEAST_PIECE = 512 };

typedef struct diagnose_options {
    const char *config;
    pm_option_values tokenizers;
    uint64_t max_memory;
    bool json;
    pm_corpus_options input;
    pm_operands paths;
} diagnose_options;

typedef struct diagnose_run {
    pm_config *config, *ring;
    pm_text_detector *detector;
    pm_group_set *groups;
    pm_group *pool;
    size_t piece_size;  /* In bytes of text, or in ids. */
    pm_buffer reserved; /* The files that are never read as input. */
    pm_corpus *corpus;
    pm_record_taker taker;
    pm_diagnosis diagnosis;
} diagnose_run;

static pm_status pool_piece(diagnose_run *run, const pm_text_input *piece, pm_error *error)
{
    pm_group_evidence evidence;
    PM_TRY(pm_group_set_examine_text(run->groups, run->detector, piece, &evidence, error));
    const pm_status status = pm_group_add(run->pool, evidence, error);
    run->taker.has_enough = status == PM_ERR_LIMIT;
    return run->taker.has_enough ? PM_OK : status;
}

static pm_status pool_record(void *user, const pm_record *record, pm_error *error)
{
    diagnose_run *run = user;
    const pm_slice text = record->text;
    const size_t size = text.data ? text.size : record->n_tokens;
    for (size_t start = 0, end; start < size && !run->taker.has_enough; start = end) {
        end = PM_MIN(start + run->piece_size, size);
        pm_text_input piece = PM_TEXT_INPUT_INIT;
        if (text.data) {
            end = end < size ? pm_utf8_start(text, end) : end;
            piece.text = text.data + start;
            piece.size = end - start;
        } else {
            piece.tokens = record->tokens + start;
            piece.n_tokens = end - start;
        }
        PM_TRY(pool_piece(run, &piece, error));
    }
    run->diagnosis.n_texts += !run->taker.has_enough;
    run->diagnosis.has_text |= text.data != NULL;
    return PM_OK;
}

static pm_status open_corpus(diagnose_run *run, const diagnose_options *asked, pm_error *error)
{
    for (size_t i = 0; i < asked->tokenizers.count; i++)
        pm_tokenizer_files_to_guard(asked->tokenizers.items[i], &run->reserved);
    PM_TRY(pm_cli_config_files(run->config, asked->config, &run->reserved, error));
    pm_corpus_options input = asked->input;
    input.reserved = pm_buffer_slice(&run->reserved);
    input.announce = pm_cli_announce;
    input.prefers_text = asked->tokenizers.count > 0; /* Ids cannot tell tokenizers apart. */
    return pm_cli_open_corpus(asked->paths, &input, &run->corpus, error);
}

/* Close the run even after a failure. */
static pm_status open_run(diagnose_run *run, const diagnose_options *asked, pm_error *error)
{
    PM_TRY(pm_cli_load_config(asked->config, NULL, &run->config, error));
    PM_TRY(pm_config_vary(run->config, asked->tokenizers.items, asked->tokenizers.count, &run->ring,
                          error));
    PM_TRY(pm_text_detector_create(run->ring, &run->detector, error));
    const pm_group_set_options options = {sizeof options, (size_t)asked->max_memory};
    PM_TRY(
        pm_group_set_create(pm_text_detector_base(run->detector), &options, &run->groups, error));
    PM_TRY(pm_group_set_find(run->groups, NULL, 0, &run->pool, error));
    run->piece_size =
        PM_MAX(PIECE_EVIDENCE_BYTES / TOKEN_EVIDENCE_BYTES / run->ring->n_profiles, LEAST_PIECE);
    run->taker = (pm_record_taker){pool_record, run,
                                   .has_tokenizer = run->ring->profiles->tokenizer != NULL};
    return open_corpus(run, asked, error);
}

static void close_run(diagnose_run *run)
{
    pm_diagnosis_release(&run->diagnosis);
    pm_corpus_close(run->corpus);
    pm_buffer_free(&run->reserved);
    pm_group_set_destroy(run->groups);
    pm_text_detector_destroy(run->detector);
    pm_config_destroy(run->ring);
    pm_config_destroy(run->config);
}

static pm_status diagnose(diagnose_run *run, const diagnose_options *asked, pm_error *error)
{
    PM_TRY(open_run(run, asked, error));
    PM_TRY(pm_cli_take_records(run->corpus, &run->taker, error));
    if (pm_group_num_texts(run->pool) == 0)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s",
                       run->taker.has_enough ? "not one text fits within --max-memory"
                                             : "the input has no text to diagnose");
    if (run->taker.has_enough)
        pm_cli_warn("only the start of the input fits within --max-memory, with %" PRIu64
                    " whole texts; the rest was not read",
                    run->diagnosis.n_texts);
    PM_TRY(pm_diagnosis_rank(&run->diagnosis, run->ring, run->pool, error));

    pm_buffer out = {0};
    if (!asked->json && isatty(STDOUT_FILENO))
        pm_diagnosis_write_table(&run->diagnosis, &out);
    else
        pm_diagnosis_write_json(&run->diagnosis, &out);
    PM_TRY(pm_cli_write_and_free(STDOUT_FILENO, &out, "standard output", error));
    pm_buffer advice = {0};
    pm_diagnosis_write_advice(&run->diagnosis, &advice);
    return pm_cli_write_and_free(STDERR_FILENO, &advice, "standard error", error);
}

int pm_command_diagnose(int argc, char **argv)
{
    diagnose_options asked = {.input = PM_CORPUS_OPTIONS_INIT};
    const pm_option options[] = {
        PM_OPTION_CONFIG(&asked.config),
        {"tokenizer", 0, "FILE", "try this one too; give the option once for each",
         .values = &asked.tokenizers},
        {"max-memory", 0, "SIZE", "read no more text than fits in this (default: 1G)",
         .number = &asked.max_memory, .min = 1 << 20, .max = SIZE_MAX, .is_size = true},
        {"json", 0, NULL, "write JSON Lines even to a terminal", .flag = &asked.json},
        {0}};
    const pm_usage usage = {
        .synopsis = "diagnose [-c CONFIG] [--tokenizer FILE]... [INPUT...]",
        .description =
            "For text that you marked and that is not found. Pools all the texts, and tries the\n"
            "config's keys under every width and algorithm, and under each tokenizer.\n"
            "The results come best first. Then come the settings to use, or the likely causes.",
        .options = options,
        .input = &asked.input,
        .max_operands = SIZE_MAX};
    asked.paths = pm_cli_parse(&usage, argc, argv);

    diagnose_run run = {0};
    pm_error error;
    const pm_status status = diagnose(&run, &asked, &error);
    close_run(&run);
    if (status != PM_OK)
        return pm_cli_fail("%s", error.message);
    return run.taker.n_skipped > 0 ? PM_EXIT_RECORDS : PM_EXIT_OK;
}
