#include "output/display.h"

#include "base/utf8.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BAR_CELLS = 16, MAX_NAME_BYTES = 60, PROFILE_WIDTH = 12, DEFAULT_COLUMNS = 80 };

static const double seconds_between_draws = 0.1;

bool pm_colour_is_welcome(void)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

void pm_write_table_heading(pm_buffer *out, pm_table_style style)
{
    pm_buffer_printf(out, "%s%-12s  %9s  %7s  ", style.colour ? "\033[1m" : "", "VERDICT",
                     "P-VALUE", "SCORED");
    if (style.profiles)
        pm_buffer_printf(out, "%-*s  ", PROFILE_WIDTH, "PROFILE");
    pm_buffer_printf(out, "%s%s\n", style.groups ? "GROUP" : "RECORD",
                     style.colour ? "\033[0m" : "");
}

void pm_format_p(char *out, size_t size, double log10_p)
{
    const double exponent = floor(log10_p - log10(0.995));
    if (log10_p >= -3)
        snprintf(out, size, "%.4f", pow(10, log10_p));
    else
        snprintf(out, size, "%.1fe%.0f", pow(10, log10_p - exponent), exponent);
}

static void write_name(pm_buffer *out, pm_slice name)
{
    const bool is_long = name.size > MAX_NAME_BYTES;
    const pm_slice start = {name.data, is_long ? MAX_NAME_BYTES : name.size};
    pm_write_printable(out, is_long ? (pm_slice){start.data, pm_utf8_valid_prefix(start)} : start);
    pm_buffer_puts(out, is_long ? "..." : "");
}

static void write_place(pm_buffer *out, const pm_record *record)
{
    pm_write_printable(out, pm_slice_of(strcmp(record->source, "-") ? record->source : "(stdin)"));
    pm_buffer_printf(out, " #%" PRIu64, record->number);
    if (record->part) {
        pm_buffer_puts(out, " ");
        pm_write_printable(out, pm_slice_of(record->part));
    }
    if (record->message) {
        pm_buffer_puts(out, " ");
        pm_write_printable(out, pm_slice_of(record->message));
    }
    if (record->id.data) {
        pm_buffer_puts(out, " id ");
        write_name(out, record->id);
    }
}

static void write_group(pm_buffer *out, const pm_group *group)
{
    pm_slice name;
    name.data = pm_group_name(group, &name.size);
    const size_t n_texts = pm_group_num_texts(group);
    write_name(out, name.size > 0 ? name : pm_slice_of("all"));
    pm_buffer_printf(out, " (%zu %s)", n_texts, n_texts == 1 ? "text" : "texts");
}

static void write_passages(pm_buffer *out, const pm_result *result)
{
    const pm_score *score = result->score;
    const pm_byte_range *bytes = result->span_bytes;
    const size_t n_padding = result->record->n_padding;
    for (size_t i = 0; i < score->n_spans; i++) {
        const pm_span *span = &score->spans[i];
        char p[32];
        pm_format_p(p, sizeof p, span->log10_p);
        pm_buffer_printf(out, "%-12s  %9s  tokens %zu to %zu", "  passage", p,
                         n_padding + span->token_start, n_padding + span->token_end);
        if (bytes)
            pm_buffer_printf(out, ", bytes %zu to %zu", bytes[i].start, bytes[i].end);
        pm_buffer_puts(out, "\n");
    }
}

static void write_table_row(pm_buffer *out, pm_table_style style, const pm_result *result)
{
    const pm_score *score = result->problem ? NULL : result->score;
    const char *colour = !score ? "\033[31m" : score->is_watermarked ? "\033[1;33m" : "";
    char p[32] = "-", scored[32] = "-";
    if (score) {
        pm_format_p(p, sizeof p, score->log10_p);
        snprintf(scored, sizeof scored, "%zu", score->num_scored_tokens);
    }
    pm_buffer_printf(out, "%s%-12s%s  %9s  %7s  ", style.colour ? colour : "",
                     score ? pm_verdict_string(score->verdict) : "error",
                     style.colour && *colour ? "\033[0m" : "", p, scored);
    if (style.profiles) {
        const pm_slice name = pm_slice_of(score ? score->profile_name : "-");
        pm_write_printable(out, name);
        pm_buffer_printf(out, "%*s  ",
                         name.size < PROFILE_WIDTH ? PROFILE_WIDTH - (int)name.size : 0, "");
    }
    if (result->group)
        write_group(out, result->group);
    else
        write_place(out, result->record);
    pm_buffer_puts(out, score && score->repaired ? " (repaired)\n" : "\n");
    if (score && result->with_spans)
        write_passages(out, result);
    if (result->problem) {
        pm_buffer_puts(out, "  ");
        pm_write_printable(out, pm_slice_of(result->problem));
        pm_buffer_puts(out, "\n");
    }
}

void pm_write_result_line(pm_buffer *out, const pm_table_style *table, const pm_result *result)
{
    if (table) {
        write_table_row(out, *table, result);
    } else {
        pm_write_result(out, result);
        pm_buffer_puts(out, "\n");
    }
}

void pm_progress_start(pm_progress *progress, const pm_corpus *corpus, int output)
{
    /* The far end of a pipe may be writing to this terminal too, so a short scan shows no bar. */
    struct stat status;
    const bool is_piped = fstat(output, &status) == 0 && S_ISFIFO(status.st_mode);
    const double now = pm_cli_seconds();
    *progress = (pm_progress){.enabled = isatty(STDERR_FILENO),
                              .total_bytes = pm_corpus_stored_bytes(corpus),
                              .first_bytes = pm_corpus_progress(corpus),
                              .started_at = now,
                              .next_draw_at = is_piped ? now + 2 : now};
}

/* One less than the terminal has, since a full line would wrap. */
static int usable_columns(void)
{
    struct winsize size;
    const bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return (is_known ? size.ws_col : DEFAULT_COLUMNS) - 1;
}

static void write_time(pm_buffer *out, double seconds)
{
    const unsigned whole = (unsigned)fmin(ceil(seconds), 1e9);
    if (whole >= 3600)
        pm_buffer_printf(out, "%u:%02u:%02u", whole / 3600, whole / 60 % 60, whole % 60);
    else
        pm_buffer_printf(out, "%u:%02u", whole / 60, whole % 60);
}

static void write_bar(pm_buffer *out, const pm_progress *progress, double bytes, double now)
{
    const double total = (double)progress->total_bytes;
    const double rate =
        fmax(bytes - (double)progress->first_bytes, 1) / fmax(now - progress->started_at, 1e-3);
    if (total == 0) {
        pm_buffer_printf(out, "%.1f MB read  %.1f MB/s", bytes / 1e6, rate / 1e6);
        return;
    }
    const double share = fmin(bytes / total, 1);
    pm_buffer_puts(out, "[");
    for (int cell = 1; cell <= BAR_CELLS; cell++)
        pm_buffer_puts(out, cell <= share * BAR_CELLS ? "#" : "-");
    pm_buffer_printf(out, "] %3.0f%%  %.1f MB/s  ", floor(share * 100), rate / 1e6);
    write_time(out, total * (1 - share) / rate);
    pm_buffer_puts(out, " left");
}

void pm_progress_update(pm_progress *progress, uint64_t bytes, const pm_verdict_counts *counts)
{
    const double now = pm_cli_seconds();
    if (!progress->enabled || now < progress->next_draw_at)
        return;
    pm_buffer line = {0};
    write_bar(&line, progress, (double)bytes, now);
    if (progress->n_pooled > 0)
        pm_buffer_printf(&line, "  %" PRIu64 " pooled", progress->n_pooled);
    else
        pm_buffer_printf(&line, "  %" PRIu64 " scored, %" PRIu64 " flagged",
                         pm_count_scored(counts), counts->of[PM_WATERMARKED]);
    if (!line.failed)
        fprintf(stderr, "\r%.*s\033[K", usable_columns(), line.data);
    pm_buffer_free(&line);
    progress->visible = true;
    progress->next_draw_at = now + seconds_between_draws;
}

void pm_progress_hide(pm_progress *progress)
{
    if (!progress->visible)
        return;
    fputs("\r\033[K", stderr);
    progress->visible = false;
    progress->next_draw_at = 0;
}

void pm_print_summary(const pm_verdict_counts *counts, const char *noun, double threshold,
                      double seconds)
{
    const uint64_t scored = pm_count_scored(counts), errors = counts->of[PM_VERDICT_ERROR];
    const double expected = (double)scored * threshold;
    fprintf(stderr,
            "Scored %" PRIu64 " %s%s in %.1f s: %" PRIu64 " watermarked, %" PRIu64
            " not detected, %" PRIu64 " too short.\n",
            scored, noun, scored == 1 ? "" : "s", seconds, counts->of[PM_WATERMARKED],
            counts->of[PM_NOT_DETECTED], counts->of[PM_TOO_SHORT]);
    if (scored > 0)
        fprintf(stderr,
                expected < 10 ? "Flagged %" PRIu64 "; %.2g expected by chance at p <= %g.\n"
                              : "Flagged %" PRIu64 "; %.0f expected by chance at p <= %g.\n",
                counts->of[PM_WATERMARKED], expected, threshold);
    if (errors > 0)
        fprintf(stderr,
                "%" PRIu64 " could not be scored; see the results with the verdict \"error\".\n",
                errors);
}
