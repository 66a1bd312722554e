/* Each line that is not blank is one text. */
#include "input/format.h"

pm_extent pm_split_line(pm_file_state *file, pm_slice input)
{
    if (input.data[0] == file->line_end)
        return (pm_extent){PM_EXTENT_FILLER, 1};
    const char *end = memchr(input.data, file->line_end, input.size);
    if (!end && !file->sees_all)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    const pm_slice line = end ? pm_slice_between(input.data, end) : input;
    const bool is_blank = pm_slice_trim_start(line).size == 0;
    return (pm_extent){is_blank ? PM_EXTENT_FILLER : PM_EXTENT_RECORD, line.size};
}

bool pm_ends_line(const pm_file_state *file, pm_skip_state *skip, char c)
{
    (void)skip;
    return c == file->line_end;
}

static void parse(pm_record_reader *reader, pm_parse_input input)
{
    input.bytes.size -= pm_slice_end(input.bytes)[-1] == '\r';
    pm_record_read_text(reader, input.bytes);
}

const pm_format pm_lines_format = {
    .name = "lines", .split = pm_split_line, .ends_record = pm_ends_line, .parse = parse};
