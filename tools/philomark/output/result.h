/* A result as JSON, the same from the command and from the server. */
#ifndef PM_OUTPUT_RESULT_H
#define PM_OUTPUT_RESULT_H

#include "base/json_write.h"
#include "input/record.h"

#include <philomark/detect.h>
#include <philomark/text.h>

typedef struct pm_result {
    const pm_record *record; /* Gives source, record, id and message; or NULL. */
    const char *problem;     /* If set, the verdict is "error" and the rest is unused. */
    const pm_score *score;
    const pm_byte_range *span_bytes; /* For text, one for each of the score's spans; or NULL. */
    const pm_group *group;           /* Set, and `record` is not, for the result of a group. */
    pm_slice receipt;                /* Absent unless the result is signed. */
    bool with_spans;                 /* Spans were looked for, so the list is written even empty. */
    bool with_repair;                /* Repair is on, so "repaired" is written even false. */
    bool verdict_only;               /* No figures are written, as they would help a forger. */
} pm_result;

/* Appends one object, without a line end. */
void pm_write_result(pm_buffer *out, const pm_result *result);

/* Adds the verdict and the figures to an open object. */
void pm_write_score(pm_json_writer *json, const pm_result *result);

/* Adds an array of token ids. */
void pm_write_ids(pm_json_writer *json, const char *name, const int32_t *ids, size_t count);

/* Adds "id" and "message" to an open object, if the record has them. */
void pm_write_identity(pm_json_writer *json, const pm_record *record);

/* Says why a sound record could not be used, with its line if it has one. */
void pm_explain_failure(pm_error *problem, const pm_record *record, const char *cause,
                        const char *advice);

#endif
