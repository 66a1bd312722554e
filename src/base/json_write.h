/*
 * Writing JSON. Each call adds one value, and the comma before it. `name` is the value's name in an
 * object, which must need no escapes; it is NULL in an array and at the top.
 */
#ifndef PM_BASE_JSON_WRITE_H
#define PM_BASE_JSON_WRITE_H

#include "base/bytes.h"

typedef enum pm_json_style {
    /* For results. No spaces, reals of 17 digits, and strings that are safe on a terminal. */
    PM_JSON_COMPACT,
    /*
     * For settings. Spaces, the shortest reals, and only the escapes that ASCII needs. Fingerprints
     * hash this style, so it can never change. Its reals need the C locale.
     */
    PM_JSON_SPACED,
} pm_json_style;

typedef struct pm_json_writer {
    pm_buffer *out;
    pm_json_style style;
    bool needs_comma; /* Starts false. */
} pm_json_writer;

/* `bracket` is { or [ to open, and } or ] to close. */
void pm_json_open(pm_json_writer *writer, const char *name, char bracket);
void pm_json_close(pm_json_writer *writer, char bracket);

void pm_json_put_text(pm_json_writer *writer, const char *name, pm_slice text);
void pm_json_put_string(pm_json_writer *writer, const char *name, const char *string_or_null);
void pm_json_put_integer(pm_json_writer *writer, const char *name, uint64_t value);
void pm_json_put_flag(pm_json_writer *writer, const char *name, bool value);

/* These write null for infinities and NaN. */
void pm_json_put_real(pm_json_writer *writer, const char *name, double value);
void pm_json_put_float(pm_json_writer *writer, const char *name, float value);

/* A value that is JSON already. */
void pm_json_put_verbatim(pm_json_writer *writer, const char *name, pm_slice value);

#endif
