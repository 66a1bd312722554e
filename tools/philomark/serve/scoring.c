#include "serve/scoring.h"

#include "base/error.h"
#include "input/record.h"
#include "output/result.h"

/* A result is many times the size of the smallest record, so this bounds the reply. */
enum { MAX_RESULTS = 1024 };

/* One request being scored. */
typedef struct job {
    const pm_scorer *scorer;
    pm_text_detector *detector;
    pm_record_reader reader;
    pm_buffer receipt;
    pm_buffer *out;
} job;

pm_status pm_scorer_add_detectors(pm_scorer *scorer, const pm_config *config, size_t count,
                                  pm_error *error)
{
    pm_config_info info = PM_CONFIG_INFO_INIT;
    PM_TRY(pm_config_get_info(config, &info, error));
    scorer->repairs = info.repair_text;
    PM_TRY(pm_allocated(PM_GROW(scorer->detectors, count), error));
    pm_text_detector **detectors = scorer->detectors.items;
    PM_TRY(pm_text_detector_create(config, &detectors[0], error));
    for (scorer->detectors.count = 1; scorer->detectors.count < count; scorer->detectors.count++)
        PM_TRY(pm_text_detector_clone(detectors[0], &detectors[scorer->detectors.count], error));
    return PM_OK;
}

void pm_scorer_free(pm_scorer *scorer)
{
    for (size_t i = 0; i < scorer->detectors.count; i++)
        pm_text_detector_destroy(scorer->detectors.items[i]);
    free(scorer->detectors.items);
    pm_signer_destroy(scorer->signer);
}

/* Appends the result of the current record. On failure it appends nothing. */
static pm_status score_record(job *self, pm_error *error)
{
    const pm_record *record = pm_record_finish(&self->reader);
    if (record->problem)
        return PM_FAIL(error,
                       pm_record_ran_out_of_memory(&self->reader) ? PM_ERR_MEMORY : PM_ERR_FORMAT,
                       "%s", record->problem);
    const pm_text_input input = pm_record_as_input(record);
    pm_score score = PM_SCORE_INIT;
    pm_result result = {.record = record,
                        .score = &score,
                        .with_spans = self->scorer->spans,
                        .with_repair = self->scorer->repairs,
                        .verdict_only = self->scorer->verdicts_only};
    PM_TRY(pm_text_detector_examine(self->detector, &input, result.with_spans ? PM_DETECT_SPANS : 0,
                                    &score, &result.span_bytes, error));
    if (self->scorer->signer)
        PM_TRY(pm_signer_sign(self->scorer->signer, &result, &self->receipt, error));
    pm_write_result(self->out, &result);
    return PM_OK;
}

static void read_record(job *self, pm_slice json, uint64_t number)
{
    pm_record_start(&self->reader, "request", number, 0);
    pm_record_read_json(&self->reader, json);
}

/* Adds the current record's results to an array. False if they would pass MAX_RESULTS. */
static bool add_results(job *self, size_t *count)
{
    do {
        if (++*count > MAX_RESULTS)
            return false;
        pm_error error;
        pm_buffer_puts(self->out, *count > 1 ? "," : "");
        if (score_record(self, &error) != PM_OK)
            pm_write_result(self->out,
                            &(pm_result){.record = &self->reader.record, .problem = error.message});
    } while (pm_record_next_reply(&self->reader));
    return true;
}

static int status_of_failure(pm_status status)
{
    switch (status) {
    case PM_ERR_MEMORY: return HTTP_SERVUNAVAIL;
    case PM_ERR_LIMIT: return HTTP_ENTITYTOOLARGE;
    default: return PM_HTTP_UNPROCESSABLE;
    }
}

/* An array of ids or of messages is one record, unless a member is a record itself. */
static bool is_one_record(const pm_record_reader *reader, pm_slice array)
{
    const pm_slice first = pm_json_first(array);
    if (pm_json_is_number(first))
        return !memchr(array.data, '"', array.size);
    bool is_chat = pm_record_is_message(first, reader->text_field, reader->tokens_field);
    pm_json_cursor cursor = pm_json_enter(array);
    for (pm_slice key, member; is_chat && pm_json_member(&cursor, &key, &member);)
        is_chat = !pm_json_get(member, reader->text_field).data &&
                  !pm_json_get(member, reader->tokens_field).data;
    return is_chat;
}

/* One record gets one result. A chat, or an array of records, gets an array of them. */
static void answer(job *self, pm_slice json, pm_http_reply *reply)
{
    const bool is_batch = pm_json_is(json, '[') && !is_one_record(&self->reader, json);
    if (!is_batch)
        read_record(self, json, 1);
    if (!is_batch && !self->reader.record.message) {
        pm_error error;
        const pm_status status = score_record(self, &error);
        if (status != PM_OK)
            pm_http_fail(reply, status_of_failure(status), "%s", error.message);
        return;
    }
    size_t count = 0;
    pm_buffer_puts(self->out, "[");
    bool fits = is_batch || add_results(self, &count);
    pm_json_cursor cursor = pm_json_enter(json);
    for (pm_slice key, member; is_batch && fits && pm_json_member(&cursor, &key, &member);) {
        read_record(self, member, cursor.count);
        fits = add_results(self, &count);
    }
    pm_buffer_puts(self->out, "]");
    if (!fits)
        pm_http_fail(reply, HTTP_ENTITYTOOLARGE, "the request passes the limit of %d texts",
                     MAX_RESULTS);
}

void pm_scorer_answer(const pm_scorer *scorer, size_t worker, pm_slice body, pm_http_reply *reply)
{
    job self = {.scorer = scorer,
                .detector = scorer->detectors.items[worker],
                .reader = {.text_field = PM_TEXT_FIELD,
                           .tokens_field = PM_TOKENS_FIELD,
                           .id_field = PM_ID_FIELD,
                           .omits_flags = true},
                .out = &reply->body};
    pm_json_cursor cursor = pm_json_start(pm_slice_trim(body));
    const pm_slice json = pm_json_value(&cursor);
    if (!cursor.fault && cursor.at != cursor.end)
        cursor.fault = "more follows the first value";

    if (cursor.fault)
        pm_http_fail(reply, HTTP_BADREQUEST, "invalid JSON at byte %td: %s", cursor.at - body.data,
                     cursor.fault);
    else if (pm_json_is(json, '{') || pm_json_is(json, '['))
        answer(&self, json, reply);
    else /* A bare string is most often a request that was encoded twice. */
        pm_http_fail(reply, PM_HTTP_UNPROCESSABLE,
                     "expected an object with \"text\" or \"token_ids\", or an array");
    pm_record_reader_free(&self.reader);
    pm_buffer_free(&self.receipt);
}
