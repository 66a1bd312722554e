/* `philomark verify`: checks receipts, and that they are for the texts of a file. */
#include "cli/cli.h"
#include "commands.h"

#include "base/error.h"
#include "input/format.h"
#include "output/claims.h"
#include "output/signing_key.h"
#include "output/verdict_counts.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>

typedef struct verify_options {
    const char *key, *text;
    pm_corpus_options input; /* For the text. */
    pm_operands results;
    bool quiet;
} verify_options;

/* A text that must have a receipt. */
typedef struct wanted_text {
    pm_subject subject; /* First, so that a subject can be sought among these. */
    bool is_found;
    const char *source;
    uint64_t number;
} wanted_text;

typedef struct verify_run {
    const verify_options *asked;
    EVP_PKEY *key;
    pm_corpus *text_file, *results;
    pm_claims claims;

    PM_ARRAY(wanted_text) texts; /* In the order of their subjects. */
    uint64_t n_unreadable;       /* Records of the text file that hold nothing to score. */
    pm_error first_unreadable;
    uint64_t n_uncovered;   /* Texts that lie beside the ids that were read. */
    wanted_text whole_file; /* Its bytes as stored, which a client may have sent as one text. */

    uint64_t n_valid, n_failed;
    pm_verdict_counts counts; /* Of the receipts that were asked about, and the error results. */
} verify_run;

static int by_subject(const void *a, const void *b)
{
    const pm_subject *first = a, *second = b;
    const int order = strcmp(first->sha256, second->sha256);
    return order ? order : first->is_ids - second->is_ids;
}

static pm_status add_text(verify_run *run, const pm_record *record, pm_error *error)
{
    if (record->problem) {
        if (run->n_unreadable++ == 0)
            pm_explain(&run->first_unreadable, "%s: %s", pm_source_name(record->source),
                       record->problem);
        return PM_OK;
    }
    run->n_uncovered +=
        !record->text.data && record->chosen_field == run->asked->input.tokens_field;
    wanted_text text = {.source = record->source, .number = record->number};
    PM_TRY(pm_subject_of(record, &text.subject, error));
    return pm_allocated(PM_PUSH(run->texts, text), error);
}

/* A file of ids is no text: the verdict on its digits would say nothing of the ids. */
static void note_whole_file(verify_run *run)
{
    size_t count;
    const pm_input_digest *file = pm_corpus_digests(run->text_file, &count);
    for (size_t i = 0; i < run->texts.count; i++)
        if (run->texts.items[i].subject.is_ids)
            return;
    if (count == 1 && !file->problem)
        memcpy(run->whole_file.subject.sha256, file->sha256, sizeof file->sha256);
}

static pm_status read_texts(verify_run *run, pm_error *error)
{
    pm_corpus_options input = run->asked->input;
    input.announce = run->asked->quiet ? NULL : pm_cli_announce;
    input.digests_inputs = true;
    PM_TRY(pm_corpus_open(&run->asked->text, 1, &input, &run->text_file, error));
    for (const pm_record *record;;) {
        PM_TRY(pm_corpus_next(run->text_file, &record, error));
        if (!record)
            break;
        PM_TRY(add_text(run, record, error));
    }
    if (run->texts.count > 0)
        qsort(run->texts.items, run->texts.count, sizeof(wanted_text), by_subject);
    note_whole_file(run);
    return PM_OK;
}

/* Returns whether the subject is one of the texts. Copies of it lie side by side. */
static bool tick_off(verify_run *run, const pm_subject *subject)
{
    const bool is_whole_file = by_subject(subject, &run->whole_file) == 0;
    run->whole_file.is_found |= is_whole_file;
    wanted_text *texts = run->texts.items;
    const size_t count = run->texts.count;
    const wanted_text *match =
        count > 0 ? bsearch(subject, texts, count, sizeof *texts, by_subject) : NULL;
    if (!match || match->is_found)
        return match || is_whole_file;
    size_t at = (size_t)(match - texts);
    while (at > 0 && by_subject(subject, &texts[at - 1]) == 0)
        at--;
    for (; at < count && by_subject(subject, &texts[at]) == 0; at++)
        texts[at].is_found = true;
    return true;
}

static void fail(verify_run *run, const char *source, uint64_t number, const char *why)
{
    pm_cli_note("%s #%" PRIu64 ": %s", pm_source_name(source), number, why);
    run->n_failed++;
}

static pm_status check_entry(verify_run *run, const pm_record *entry, pm_error *error)
{
    if (entry->problem) {
        fail(run, entry->source, entry->number, entry->problem);
        return PM_OK;
    }
    if (pm_claims_are_absent(&run->claims, entry->text)) {
        run->counts.of[PM_VERDICT_ERROR]++;
        return PM_OK;
    }
    const pm_claims *claims = &run->claims;
    const pm_status status = pm_claims_read(&run->claims, run->key, entry->text, error);
    if (status == PM_ERR_MEMORY)
        return status;
    if (status != PM_OK) {
        fail(run, entry->source, entry->number, error->message);
        return PM_OK;
    }
    run->n_valid++;
    if (run->asked->text && !tick_off(run, &claims->subject))
        return PM_OK;
    run->counts.of[claims->verdict]++;
    if (!run->asked->quiet)
        printf("%.*s\n", (int)claims->json.size, claims->json.data);
    return PM_OK;
}

/* Results are JSON in any layout. A bare receipt is a line, which opens with {" in base64. */
static pm_extent split_entry(pm_file_state *file, pm_slice input)
{
    return input.data[0] == 'e' ? pm_split_line(file, input) : pm_json_format.split(file, input);
}

static void parse_entry(pm_record_reader *reader, pm_parse_input input)
{
    pm_record_read_text(reader, pm_slice_trim(input.bytes));
}

static bool ends_entry(const pm_file_state *file, pm_skip_state *skip, char c)
{
    return pm_json_format.ends_record(file, skip, c);
}

static pm_status check_results(verify_run *run, pm_error *error)
{
    static const pm_format entries = {
        .name = "results", .split = split_entry, .ends_record = ends_entry, .parse = parse_entry};
    pm_corpus_options input = PM_CORPUS_OPTIONS_INIT;
    input.format = &entries;
    PM_TRY(pm_cli_open_corpus(run->asked->results, &input, &run->results, error));
    for (const pm_record *entry;;) {
        PM_TRY(pm_corpus_next(run->results, &entry, error));
        if (!entry)
            return PM_OK;
        PM_TRY(check_entry(run, entry, error));
    }
}

static int by_place(const void *a, const void *b)
{
    const wanted_text *first = a, *second = b;
    const int order = strcmp(first->source, second->source);
    return order ? order : (first->number > second->number) - (first->number < second->number);
}

/* A record that cannot be read has no receipt, but the scan must then have failed on it too. */
static pm_status check_texts_were_found(verify_run *run, pm_error *error)
{
    if (run->whole_file.is_found)
        return PM_OK;
    if (run->texts.count == 0)
        return PM_FAIL(error, PM_ERR_FORMAT, "--text found no text in %.450s",
                       run->n_unreadable ? run->first_unreadable.message
                                         : pm_source_name(run->asked->text));
    qsort(run->texts.items, run->texts.count, sizeof(wanted_text), by_place);
    for (size_t i = 0; i < run->texts.count; i++) {
        const wanted_text *text = &run->texts.items[i];
        if (!text->is_found)
            fail(run, text->source, text->number,
                 text->subject.is_ids
                     ? "no valid receipt is for these token ids"
                     : "no valid receipt is for this text; even a last line end makes another");
    }
    if (run->n_uncovered > 0)
        pm_cli_warn("%" PRIu64 " %s not checked, but only the token ids beside %s; to cover texts, "
                    "give --tokens-field '' to both detect and verify",
                    run->n_uncovered, run->n_uncovered == 1 ? "text was" : "texts were",
                    run->n_uncovered == 1 ? "it" : "them");
    if (run->n_unreadable == 0)
        return PM_OK;
    pm_cli_warn(
        "no receipt can be for a record that cannot be read; there %s %" PRIu64 ", starting at %s",
        run->n_unreadable == 1 ? "is" : "are", run->n_unreadable, run->first_unreadable.message);
    run->n_failed +=
        run->n_unreadable - PM_MIN(run->n_unreadable, run->counts.of[PM_VERDICT_ERROR]);
    return PM_OK;
}

static pm_status verify(verify_run *run, pm_error *error)
{
    PM_TRY(pm_signing_key_load_public(run->asked->key, &run->key, error));
    if (run->asked->text)
        PM_TRY(read_texts(run, error));
    PM_TRY(check_results(run, error));
    if (run->n_valid == 0 && run->n_failed == 0) {
        pm_cli_note("there is no receipt in the results");
        run->n_failed++;
    }
    return run->asked->text ? check_texts_were_found(run, error) : PM_OK;
}

static void print_summary(const verify_run *run)
{
    const uint64_t *counts = run->counts.of;
    if (run->n_failed > 0)
        fprintf(stderr, "FAILED %" PRIu64 " %s. ", run->n_failed,
                run->n_failed == 1 ? "check" : "checks");
    fprintf(stderr, "%" PRIu64 " %s valid", run->n_valid,
            run->n_valid == 1 ? "receipt is" : "receipts are");
    if (run->asked->text)
        fprintf(stderr, ", %" PRIu64 " for the text", pm_count_scored(&run->counts));
    fprintf(stderr, ": %" PRIu64 " watermarked, %" PRIu64 " not detected, %" PRIu64 " too short.\n",
            counts[PM_WATERMARKED], counts[PM_NOT_DETECTED], counts[PM_TOO_SHORT]);
    if (counts[PM_VERDICT_ERROR] > 0)
        fprintf(stderr, "%" PRIu64 " had the verdict \"error\", which is never signed.\n",
                counts[PM_VERDICT_ERROR]);
}

static void parse(verify_options *asked, int argc, char **argv)
{
    const pm_option options[] = {
        {"key", 0, "FILE", "the signer's public key, from keygen --signing", .text = &asked->key},
        {"text", 0, "FILE", "require a receipt for each text in FILE", .text = &asked->text},
        {"quiet", 'q', NULL, "show only what fails", .flag = &asked->quiet},
        {0}};
    const pm_usage usage = {
        .synopsis = "verify --key FILE.pub [--text FILE] [OPTION...] [RESULTS...]",
        .description =
            "Checks signed results or bare receipts, from files or standard input, and prints\n"
            "the claims of each that holds. The file of --text is read as detect reads it.\n"
            "Exit status: 0 all hold, 1 some do not or there are none, 2 wrong usage or I/O.",
        .options = options,
        .input = &asked->input,
        .max_operands = SIZE_MAX};
    asked->results = pm_cli_parse(&usage, argc, argv);
}

static bool reads_standard_input(pm_operands paths)
{
    for (size_t i = 0; i < paths.count; i++)
        if (strcmp(paths.items[i], "-") == 0)
            return true;
    return paths.count == 0;
}

int pm_command_verify(int argc, char **argv)
{
    verify_options asked = {.input = PM_CORPUS_OPTIONS_INIT};
    parse(&asked, argc, argv);
    if (!asked.key)
        return pm_cli_fail("verify needs --key, with the signer's public key");
    if (asked.text && strcmp(asked.text, "-") == 0 && reads_standard_input(asked.results))
        return pm_cli_fail("standard input cannot hold both the text and the results");

    verify_run run = {.asked = &asked};
    pm_error error;
    const pm_status status = verify(&run, &error);
    pm_corpus_close(run.results);
    pm_corpus_close(run.text_file);
    pm_claims_free(&run.claims);
    free(run.texts.items);
    EVP_PKEY_free(run.key);

    if (status != PM_OK)
        return pm_cli_fail("%s", error.message);
    fflush(stdout);
    if (!asked.quiet)
        print_summary(&run);
    return run.n_failed > 0 ? PM_EXIT_RECORDS : PM_EXIT_OK;
}
