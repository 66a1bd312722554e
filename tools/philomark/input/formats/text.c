/* The whole file is one text. */
#include "input/format.h"

#include "base/utf8.h"

/* `input.bytes` may be `reader->text`, which is then edited in place. */
void pm_parse_text(pm_record_reader *reader, pm_parse_input input)
{
    pm_slice text = input.bytes;
    pm_buffer *copy = &reader->text;
    if (!input.keep_crlf && memchr(text.data, '\r', text.size) &&
        (text.data == copy->data || pm_buffer_put(copy, text))) {
        const char lone =
            memchr(text.data, '\n', text.size) ? '\r' : '\n'; /* As old Macs end lines. */
        copy->size = 0;
        for (size_t i = 0; i < text.size; i++) {
            if (text.data[i] != '\r')
                copy->data[copy->size++] = text.data[i];
            else if (i + 1 == text.size || text.data[i + 1] != '\n')
                copy->data[copy->size++] = lone;
        }
        text = pm_buffer_slice(copy);
    }
    pm_record_read_text(reader, text);
}

/* Of a text that was cut short, the whole characters still count. */
pm_extent pm_split_whole(pm_file_state *file, pm_slice input)
{
    if (!file->ended || file->n_records > 0 || (input.size == 0 && !file->sees_all))
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    const size_t valid = file->sees_all ? input.size : pm_utf8_valid_prefix(input);
    return (pm_extent){PM_EXTENT_RECORD, input.size - valid < 4 ? valid : input.size};
}

const pm_format pm_text_format = {.name = "text",
                                  .suffixes = {".txt", ".text", ".md"},
                                  .split = pm_split_whole,
                                  .parse = pm_parse_text};
