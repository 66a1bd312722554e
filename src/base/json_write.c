#include "base/json_write.h"

#include "base/utf8.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Writes what comes before a value, and returns where the value goes. */
static pm_buffer *start_value(pm_json_writer *writer, const char *name)
{
    const size_t name_size = name ? strlen(name) : 0;
    const size_t mark_size = writer->style == PM_JSON_SPACED ? 2 : 1; /* of a comma or a colon */
    char *at = pm_buffer_reserve(writer->out, name_size + sizeof ", \"\": ");
    if (!at)
        return writer->out;
    if (writer->needs_comma)
        at = (char *)memcpy(at, ", ", sizeof ", ") + mark_size;
    writer->needs_comma = true;
    if (name) {
        *at++ = '"';
        at = (char *)memcpy(at, name, name_size + 1) + name_size;
        at = (char *)memcpy(at, "\": ", sizeof "\": ") + 1 + mark_size;
    }
    writer->out->size = (size_t)(at - writer->out->data);
    return writer->out;
}

void pm_json_open(pm_json_writer *writer, const char *name, char bracket)
{
    pm_buffer_append(start_value(writer, name), &bracket, 1);
    writer->needs_comma = false;
}

void pm_json_close(pm_json_writer *writer, char bracket)
{
    pm_buffer_append(writer->out, &bracket, 1);
    writer->needs_comma = true;
}

void pm_json_put_verbatim(pm_json_writer *writer, const char *name, pm_slice value)
{
    pm_buffer_put(start_value(writer, name), value);
}

/* Bytes past ASCII stay as they are, so that a path still names its file. */
static void write_exact_string(pm_buffer *out, pm_slice text)
{
    pm_buffer_puts(out, "\"");
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t c = pm_bytes(text)[i];
        if (c < 0x20 || c == 0x7F)
            pm_buffer_printf(out, "\\u%04x", c);
        else
            pm_buffer_printf(out, "%s%c", c == '"' || c == '\\' ? "\\" : "", c);
    }
    pm_buffer_puts(out, "\"");
}

void pm_json_put_text(pm_json_writer *writer, const char *name, pm_slice text)
{
    if (writer->style == PM_JSON_COMPACT)
        pm_write_json_string(start_value(writer, name), text);
    else
        write_exact_string(start_value(writer, name), text);
}

void pm_json_put_string(pm_json_writer *writer, const char *name, const char *string_or_null)
{
    if (string_or_null)
        pm_json_put_text(writer, name, pm_slice_of(string_or_null));
    else
        pm_buffer_puts(start_value(writer, name), "null");
}

void pm_json_put_integer(pm_json_writer *writer, const char *name, uint64_t value)
{
    pm_buffer_integer(start_value(writer, name), value);
}

void pm_json_put_flag(pm_json_writer *writer, const char *name, bool value)
{
    pm_buffer_puts(start_value(writer, name), value ? "true" : "false");
}

/* The fewest digits that read back as the same number. */
static void write_shortest(pm_buffer *out, double value, bool is_float)
{
    char text[40];
    for (int digits = is_float ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        const double parsed = strtod(text, NULL);
        if ((is_float ? (float)parsed : parsed) == value)
            break;
    }
    pm_buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void put_number(pm_json_writer *writer, const char *name, double value, bool is_float)
{
    pm_buffer *out = start_value(writer, name);
    if (!isfinite(value))
        pm_buffer_puts(out, "null");
    else if (writer->style == PM_JSON_COMPACT)
        pm_buffer_real(out, value);
    else
        write_shortest(out, value, is_float);
}

void pm_json_put_real(pm_json_writer *writer, const char *name, double value)
{
    put_number(writer, name, value, false);
}

void pm_json_put_float(pm_json_writer *writer, const char *name, float value)
{
    put_number(writer, name, value, true);
}
