#include "output/result.h"

#include "base/utf8.h"

#include <math.h>

static void write_real(pm_buffer *out, const char *key, double value)
{
    pm_buffer_puts(out, key);
    if (isfinite(value))
        pm_buffer_real(out, value);
    else
        pm_buffer_puts(out, "null");
}

static void write_count(pm_buffer *out, const char *key, uint64_t value)
{
    pm_buffer_puts(out, key);
    pm_buffer_integer(out, value);
}

static void write_string(pm_buffer *out, const char *key, const char *value)
{
    pm_buffer_puts(out, key);
    pm_write_json_string(out, pm_slice_of(value));
}

static void write_spans(pm_buffer *out, const pm_result *result)
{
    pm_buffer_puts(out, ",\"spans\":[");
    for (size_t i = 0; i < result->score->n_spans; i++) {
        const pm_span *span = &result->score->spans[i];
        pm_buffer_puts(out, i > 0 ? ",{" : "{");
        write_count(out, "\"token_start\":", span->token_start);
        write_count(out, ",\"token_end\":", span->token_end);
        write_real(out, ",\"log10_p\":", span->log10_p);
        if (result->span_bytes) {
            write_count(out, ",\"byte_start\":", result->span_bytes[i].start);
            write_count(out, ",\"byte_end\":", result->span_bytes[i].end);
        }
        pm_buffer_puts(out, "}");
    }
    pm_buffer_puts(out, "]");
}

static void write_score(pm_buffer *out, const pm_score *score)
{
    write_string(out, "\"verdict\":", pm_verdict_string(score->verdict));
    pm_buffer_puts(out, ",\"is_watermarked\":");
    pm_buffer_puts(out, score->is_watermarked ? "true" : "false");
    write_real(out, ",\"p_value\":", score->p_value);
    write_real(out, ",\"log10_p\":", score->log10_p);
    write_real(out, ",\"score\":", score->score);
    write_count(out, ",\"num_scored_tokens\":", score->num_scored_tokens);
    write_count(out, ",\"num_tokens\":", score->num_tokens);
    write_string(out, ",\"profile\":", score->profile_name);
}

void pm_write_identity(pm_buffer *out, const pm_record *record)
{
    if (record->id.data) {
        pm_buffer_puts(out, "\"id\":");
        if (record->id_is_number)
            pm_buffer_append(out, record->id.data, record->id.size);
        else
            pm_write_json_string(out, record->id);
        pm_buffer_puts(out, ",");
    }
    if (record->message) {
        write_string(out, "\"message\":", record->message);
        pm_buffer_puts(out, ",");
    }
}

void pm_write_result(pm_buffer *out, const pm_result *result)
{
    pm_buffer_puts(out, "{");
    if (result->record) {
        write_string(out, "\"source\":", result->record->source);
        write_count(out, ",\"record\":", result->record->number);
        pm_buffer_puts(out, ",");
        pm_write_identity(out, result->record);
    }
    if (result->problem) {
        write_string(out, "\"verdict\":\"error\",\"error\":", result->problem);
    } else {
        write_score(out, result->score);
        if (result->with_spans)
            write_spans(out, result);
    }
    pm_buffer_puts(out, "}");
}
