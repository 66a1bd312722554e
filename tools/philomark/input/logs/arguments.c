#include "input/logs/arguments.h"

#include "base/json.h"

static void write_string(pm_slice string, pm_buffer *text, pm_buffer *scratch)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    pm_buffer_clear(scratch);
    if (pm_json_unquote(string, scratch)) {
        pm_buffer_put(text, string);
        return;
    }
    text->failed |= scratch->failed;
    pm_buffer_puts(text, "\"");
    for (size_t i = 0; i < scratch->size; i++) {
        const char *escaped = memchr(special, scratch->data[i], sizeof special - 1);
        if (escaped)
            pm_buffer_puts(text, "\\");
        pm_buffer_append(text, escaped ? &letters[escaped - special] : &scratch->data[i], 1);
    }
    pm_buffer_puts(text, "\"");
}

void pm_arguments_write_json(pm_slice value, pm_buffer *text, pm_buffer *scratch)
{
    for (pm_json_cursor cursor = pm_json_start(value); cursor.at < cursor.end;) {
        const char c = pm_json_peek(&cursor);
        if (c == '"') {
            write_string(pm_json_value(&cursor), text, scratch);
            continue;
        }
        pm_buffer_append(text, cursor.at++, 1);
        if (c == ',' || c == ':')
            pm_buffer_puts(text, " ");
    }
}

void pm_arguments_add_decoded(pm_buffer *text, pm_buffer *scratch)
{
    const pm_slice json = pm_slice_trim_start(pm_buffer_slice(text));
    if ((!pm_json_is(json, '{') && !pm_json_is(json, '[')) || !memchr(json.data, '\\', json.size))
        return;
    pm_buffer_clear(scratch);
    pm_buffer_put(scratch, json);
    pm_buffer_puts(scratch, "\""); /* This closes a string that was cut short. */
    text->failed |= scratch->failed;
    pm_slice rest = pm_buffer_slice(scratch);
    for (pm_slice string; pm_json_take_string(&rest, &string);) {
        if (!memchr(string.data, '\\', string.size))
            continue;
        pm_buffer_puts(text, "\n");
        (void)pm_json_unquote(string, text); /* A model may write a bad escape, which ends this. */
    }
}
