#include "serve/scoring.h"

#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "output/result.h"
#include "serve/http.h"

enum { MAX_BATCH = 1024 };

static const char source[] = "request";

static pm_status read_text(scorer *self, pm_slice value, pm_text_input *input, pm_error *error)
{
    if (!pm_json_is(value, '"'))
        return PM_FAIL(error, PM_ERR_FORMAT, "expected a \"text\" string or a \"token_ids\" array");
    const char *fault = pm_json_unquote(value, &self->text);
    if (fault)
        return PM_FAIL(error, PM_ERR_FORMAT, "at byte %zu the text has %s", self->text.size, fault);
    input->text = pm_buffer_slice(&self->text).data;
    input->size = self->text.size;
    return PM_OK;
}

/* The token id that a JSON value holds, or a negative number. Data frames write 7 as 7.0. */
static int32_t as_token(pm_slice value)
{
    int64_t token = 0;
    if (value.size > 2 && memcmp(pm_slice_end(value) - 2, ".0", 2) == 0)
        value.size -= 2;
    for (size_t i = 0; i < value.size; i++) {
        token = token * 10 + (value.data[i] - '0');
        if (!pm_is_digit(value.data[i]) || token > INT32_MAX)
            return -1;
    }
    return (int32_t)token;
}

static pm_status read_tokens(scorer *self, pm_slice array, pm_text_input *input, pm_error *error)
{
    if (!pm_json_is(array, '['))
        return PM_FAIL(error, PM_ERR_FORMAT, "\"token_ids\" is not an array");
    pm_json_cursor cursor = pm_json_enter(array);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);) {
        const int32_t token = as_token(value);
        if (token < 0)
            return PM_FAIL(error, PM_ERR_TOKEN,
                           "item %zu of \"token_ids\" is not a whole number from 0 to %d",
                           cursor.count, INT32_MAX);
        pm_buffer_append(&self->tokens, &token, sizeof token);
    }
    input->tokens = (const int32_t *)self->tokens.data;
    input->n_tokens = cursor.count;
    return PM_OK;
}

static pm_status read_object(scorer *self, pm_slice object, pm_record *record, pm_text_input *input,
                             pm_error *error)
{
    enum { ID, TEXT, TOKENS, NUM_FIELDS };
    const pm_slice names[] = {pm_slice_of("id"), pm_slice_of("text"), pm_slice_of("token_ids")};
    pm_slice values[NUM_FIELDS];
    if (!pm_json_is(object, '{'))
        return PM_FAIL(error, PM_ERR_FORMAT, "expected an object with \"text\" or \"token_ids\"");
    pm_json_pick(object, names, values, NUM_FIELDS);

    pm_buffer_clear(&self->id);
    pm_buffer_clear(&self->text);
    pm_buffer_clear(&self->tokens);
    if (!pm_json_is_missing(values[ID])) {
        const bool is_string =
            pm_json_is(values[ID], '"') && !pm_json_unquote(values[ID], &self->id);
        record->id = is_string ? pm_buffer_slice(&self->id) : values[ID];
        record->id_is_number = pm_json_is_number(values[ID]);
    }
    PM_TRY(pm_json_is_missing(values[TOKENS]) ? read_text(self, values[TEXT], input, error)
                                              : read_tokens(self, values[TOKENS], input, error));
    if (self->id.failed || self->text.failed || self->tokens.failed)
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory while reading the request");
    return PM_OK;
}

/* Appends the object's result. On failure it appends nothing. */
static pm_status score_object(scorer *self, pm_slice object, pm_record *record, pm_buffer *reply,
                              pm_error *error)
{
    pm_text_input input = PM_TEXT_INPUT_INIT;
    pm_score score = PM_SCORE_INIT;
    pm_result result = {.record = record, .score = &score, .with_spans = self->spans, .verdict_only = self->verdicts_only};
    PM_TRY(read_object(self, object, record, &input, error));
    PM_TRY(pm_text_detector_examine(self->detector, &input, self->spans ? PM_DETECT_SPANS : 0,
                                    &score, &result.span_bytes, error));
    pm_write_result(reply, &result);
    return PM_OK;
}

static int refuse(pm_buffer *reply, int status, const pm_error *error)
{
    pm_buffer_puts(reply, "{\"error\":");
    pm_write_json_string(reply, pm_slice_of(error->message));
    pm_buffer_puts(reply, "}");
    return status;
}

static int answer_one(scorer *self, pm_slice object, pm_buffer *reply)
{
    pm_error error;
    pm_record record = {.source = source, .number = 1};
    switch (score_object(self, object, &record, reply, &error)) {
    case PM_OK: return HTTP_OK;
    case PM_ERR_MEMORY: return refuse(reply, HTTP_SERVUNAVAIL, &error);
    case PM_ERR_LIMIT: return refuse(reply, HTTP_ENTITYTOOLARGE, &error);
    default: return refuse(reply, HTTP_UNPROCESSABLE, &error);
    }
}

static int answer_batch(scorer *self, pm_slice array, pm_buffer *reply)
{
    pm_error error;
    pm_slice key, object;
    for (pm_json_cursor cursor = pm_json_enter(array); pm_json_member(&cursor, &key, &object);) {
        if (cursor.count > MAX_BATCH) {
            pm_explain(&error, "the array passes the limit of %d members", MAX_BATCH);
            return refuse(reply, HTTP_ENTITYTOOLARGE, &error);
        }
    }
    pm_buffer_puts(reply, "[");
    for (pm_json_cursor cursor = pm_json_enter(array); pm_json_member(&cursor, &key, &object);) {
        pm_record record = {.source = source, .number = cursor.count};
        pm_buffer_puts(reply, cursor.count > 1 ? "," : "");
        if (score_object(self, object, &record, reply, &error) != PM_OK)
            pm_write_result(reply, &(pm_result){.record = &record, .problem = error.message});
    }
    pm_buffer_puts(reply, "]");
    return HTTP_OK;
}

int scorer_answer(scorer *self, pm_slice request, pm_buffer *reply)
{
    pm_json_cursor cursor = pm_json_start(pm_slice_trim(request));
    const pm_slice value = pm_json_value(&cursor);
    if (!cursor.fault && cursor.at != cursor.end)
        cursor.fault = "more follows the first value";
    if (cursor.fault) {
        pm_error error;
        pm_explain(&error, "invalid JSON at byte %td: %s", cursor.at - request.data, cursor.fault);
        return refuse(reply, HTTP_BADREQUEST, &error);
    }
    return pm_json_is(value, '[') ? answer_batch(self, value, reply)
                                  : answer_one(self, value, reply);
}

void scorer_free(scorer *self)
{
    pm_text_detector_destroy(self->detector);
    pm_buffer_free(&self->id);
    pm_buffer_free(&self->text);
    pm_buffer_free(&self->tokens);
}
