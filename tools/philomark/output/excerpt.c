#include "output/excerpt.h"

#include "base/utf8.h"
#include "output/html.h"

#include <math.h>

/* Sizes in bytes. A text is a series of stretches, marked or plain, each abridged on its own. */
enum { SHOWN_WHOLE = 4000, MARKED_ALLOWANCE = 1600, PLAIN_ALLOWANCE = 500, MAX_PASSAGES = 8 };

typedef struct excerpt_writer {
    FILE *out;
    pm_slice text;
    const pm_shading *tokens;
    size_t token; /* The first that may reach what is still to be written. */
} excerpt_writer;

static void write_range(excerpt_writer *at, size_t start, size_t end)
{
    const pm_shading *tokens = at->tokens;
    for (; at->token < tokens->count && start < end; at->token++) {
        const size_t token_end = tokens->offsets[at->token].end;
        if (token_end <= start)
            continue;
        const size_t stop = PM_MIN(token_end, end);
        const double score = tokens->scores[at->token];
        if (isnan(score))
            fputs("<span class=\"unscored\">", at->out);
        else
            fprintf(at->out, "<span class=\"s%d\" title=\"%.2f\">",
                    (int)fmin(fmax(score / 2, 0), 3), score);
        pm_html_text(at->out, pm_slice_part(at->text, start, stop));
        fputs("</span>", at->out);
        start = stop;
        if (stop < token_end)
            break;
    }
    pm_html_text(at->out, pm_slice_part(at->text, start, end));
}

static void write_omission(FILE *out, size_t size)
{
    fputs("<small> [", out);
    pm_html_count(out, size);
    fputs(" bytes not shown] </small>", out);
}

/* Keeps both ends of a stretch that passes its allowance. */
static void write_stretch(excerpt_writer *at, size_t start, size_t end, size_t allowance)
{
    if (end - start > allowance + allowance / 4) {
        const size_t head_end = pm_utf8_start(at->text, start + allowance / 2);
        const size_t tail_start = pm_utf8_start(at->text, end - allowance / 2);
        write_range(at, start, head_end);
        write_omission(at->out, tail_start - head_end);
        start = tail_start;
    }
    write_range(at, start, end);
}

static void write_text(FILE *out, const pm_result *result, const pm_shading *tokens)
{
    const size_t size = result->record->text.size;
    const size_t count = result->span_bytes ? result->score->n_spans : 0;
    const bool whole = size <= SHOWN_WHOLE || count == 0;
    const size_t plain = whole ? SHOWN_WHOLE : PLAIN_ALLOWANCE;
    excerpt_writer at = {.out = out, .text = result->record->text, .tokens = tokens};
    size_t done = 0;

    fputs("<blockquote dir=\"auto\">", out);
    for (size_t i = 0; i < PM_MIN(count, MAX_PASSAGES); i++) {
        const pm_byte_range passage = result->span_bytes[i];
        const size_t start = PM_MAX(passage.start, done); /* Passages may share a character. */
        write_stretch(&at, done, start, plain);
        fputs("<mark>", out);
        write_stretch(&at, start, passage.end, whole ? SHOWN_WHOLE : MARKED_ALLOWANCE);
        fputs("</mark>", out);
        done = passage.end;
    }
    if (count > MAX_PASSAGES)
        write_omission(out, size - done);
    else
        write_stretch(&at, done, size, plain);
    fputs("</blockquote>\n", out);
}

static void write_passage_list(FILE *out, const pm_score *score, size_t n_padding)
{
    fputs("<ul class=\"figures\">\n", out);
    for (size_t i = 0; i < PM_MIN(score->n_spans, MAX_PASSAGES); i++) {
        const pm_span *span = &score->spans[i];
        fputs("<li>Passage at tokens ", out);
        pm_html_count(out, n_padding + span->token_start);
        fputs(" to ", out);
        pm_html_count(out, n_padding + span->token_end);
        fputs(": p = ", out);
        pm_html_probability(out, span->log10_p);
        fputs("</li>\n", out);
    }
    if (score->n_spans > MAX_PASSAGES)
        fprintf(out, "<li>Further passages: %zu</li>\n", score->n_spans - MAX_PASSAGES);
    fputs("</ul>\n", out);
}

static void write_name(FILE *out, const char *prefix, pm_slice name)
{
    fprintf(out, "%s<bdi>", prefix);
    pm_html_label(out, name);
    fputs("</bdi>", out);
}

static void write_place(FILE *out, const pm_record *record)
{
    write_name(out, "", pm_slice_of(pm_source_name(record->source)));
    fputs(", record ", out);
    pm_html_count(out, record->number);
    if (record->part)
        write_name(out, ", ", pm_slice_of(record->part));
    if (record->message)
        write_name(out, ", ", pm_slice_of(record->message));
    if (record->id.data)
        write_name(out, ", id ", record->id);
}

void pm_excerpt_flagged(FILE *out, const pm_result *result, const pm_shading *tokens)
{
    const pm_score *score = result->score;
    fputs("<h3>", out);
    write_place(out, result->record);
    fputs("</h3>\n<p class=\"figures\">p = ", out);
    pm_html_probability(out, score->log10_p);
    fputs(", from ", out);
    pm_html_count(out, score->num_scored_tokens);
    write_name(out, " scored tokens under the profile ", pm_slice_of(score->profile_name));
    fputs(score->repaired ? ", after the damage of copying was undone</p>\n" : "</p>\n", out);
    if (score->n_spans > 0)
        write_passage_list(out, score, result->record->n_padding);
    if (result->record->text.data)
        write_text(out, result, tokens);
    else
        fputs("<p class=\"figures\">This record was scored from its token ids.</p>\n", out);
}

void pm_excerpt_row(FILE *out, const pm_result *result)
{
    static const char *const verdicts[] = {[PM_NOT_DETECTED] = "Not detected",
                                           [PM_WATERMARKED] = "Watermarked",
                                           [PM_TOO_SHORT] = "Too short"};
    const pm_score *score = result->problem ? NULL : result->score;
    fputs(score && score->is_watermarked ? "<tr class=\"flagged\"><td>" : "<tr><td>", out);
    write_place(out, result->record);
    if (!score) {
        fputs("</td><td class=\"word\">Not scored</td><td></td><td></td></tr>\n", out);
        return;
    }
    fprintf(out, "</td><td class=\"word\">%s</td><td class=\"number\">", verdicts[score->verdict]);
    pm_html_probability(out, score->log10_p);
    fputs("</td><td class=\"number\">", out);
    pm_html_count(out, score->num_scored_tokens);
    fputs("</td></tr>\n", out);
}

void pm_excerpt_failed(FILE *out, const pm_result *result)
{
    fputs("<li>", out);
    write_place(out, result->record);
    write_name(out, ": ", pm_slice_of(result->problem));
    fputs("</li>\n", out);
}
