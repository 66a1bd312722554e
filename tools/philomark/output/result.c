#include "output/result.h"

#include "base/error.h"

#include <inttypes.h>
#include <math.h>

static void write_spans(pm_json_writer *json, const pm_result *result)
{
    const size_t n_padding = result->record ? result->record->n_padding : 0;
    pm_json_open(json, "spans", '[');
    for (size_t i = 0; i < result->score->n_spans; i++) {
        const pm_span *span = &result->score->spans[i];
        pm_json_open(json, NULL, '{');
        pm_json_put_integer(json, "token_start", n_padding + span->token_start);
        pm_json_put_integer(json, "token_end", n_padding + span->token_end);
        pm_json_put_real(json, "log10_p", span->log10_p);
        if (result->span_bytes) {
            pm_json_put_integer(json, "byte_start", result->span_bytes[i].start);
            pm_json_put_integer(json, "byte_end", result->span_bytes[i].end);
        }
        pm_json_close(json, '}');
    }
    pm_json_close(json, ']');
}

void pm_write_score(pm_json_writer *json, const pm_result *result)
{
    const pm_score *score = result->score;
    pm_json_put_string(json, "verdict", pm_verdict_string(score->verdict));
    pm_json_put_flag(json, "is_watermarked", score->is_watermarked);
    if (result->verdict_only)
        return;
    pm_json_put_real(json, "p_value", score->p_value);
    pm_json_put_real(json, "log10_p", score->log10_p);
    pm_json_put_real(json, "score", score->score);
    if (!isnan(score->mean_g))
        pm_json_put_real(json, "mean_g", score->mean_g);
    pm_json_put_integer(json, "num_scored_tokens", score->num_scored_tokens);
    pm_json_put_integer(json, "num_tokens", score->num_tokens);
    pm_json_put_string(json, "profile", score->profile_name);
    if (result->with_repair)
        pm_json_put_flag(json, "repaired", score->repaired);
    if (result->with_spans)
        write_spans(json, result);
}

void pm_write_ids(pm_json_writer *json, const char *name, const int32_t *ids, size_t count)
{
    pm_json_open(json, name, '[');
    for (size_t i = 0; i < count; i++)
        pm_json_put_integer(json, NULL, (uint64_t)ids[i]);
    pm_json_close(json, ']');
}

void pm_write_identity(pm_json_writer *json, const pm_record *record)
{
    if (record->id.data && record->id_is_number)
        pm_json_put_verbatim(json, "id", record->id);
    else if (record->id.data)
        pm_json_put_text(json, "id", record->id);
    if (record->part)
        pm_json_put_string(json, "part", record->part);
    if (record->message)
        pm_json_put_string(json, "message", record->message);
}

/* The one group of --pool has no name. */
static void write_group(pm_json_writer *json, const pm_group *group)
{
    pm_slice name;
    name.data = pm_group_name(group, &name.size);
    if (name.size > 0)
        pm_json_put_text(json, "group", name);
    pm_json_put_integer(json, "num_texts", pm_group_num_texts(group));
}

void pm_write_result(pm_buffer *out, const pm_result *result)
{
    pm_json_writer json = {.out = out};
    pm_json_open(&json, NULL, '{');
    if (result->record) {
        pm_json_put_string(&json, "source", result->record->source);
        pm_json_put_integer(&json, "record", result->record->number);
        pm_write_identity(&json, result->record);
    }
    if (result->group)
        write_group(&json, result->group);
    if (result->problem) {
        pm_json_put_string(&json, "verdict", "error");
        pm_json_put_string(&json, "error", result->problem);
    } else {
        pm_write_score(&json, result);
    }
    if (result->receipt.data)
        pm_json_put_text(&json, "receipt", result->receipt);
    pm_json_close(&json, '}');
}

void pm_explain_failure(pm_error *problem, const pm_record *record, const char *cause,
                        const char *advice)
{
    if (record->line)
        pm_explain(problem, "line %" PRIu64 ": %.400s%s", record->line, cause, advice);
    else
        pm_explain(problem, "%.400s%s", cause, advice);
}
