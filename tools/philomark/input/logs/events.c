#include "input/logs/events.h"

bool pm_is_event_filler(pm_slice line)
{
    return pm_slice_starts(line, ":") || pm_slice_starts(line, "event:") ||
           pm_slice_starts(line, "id:") || pm_slice_starts(line, "retry:");
}

pm_slice pm_event_line_data(pm_slice line)
{
    return pm_slice_trim(pm_slice_after(line, strlen(PM_EVENT_DATA)));
}

pm_slice pm_event_data(pm_slice lines, char line_end, pm_buffer *room)
{
    pm_buffer_clear(room);
    for (const char *end; (end = memchr(lines.data, line_end, lines.size));) {
        pm_buffer_put(room, pm_event_line_data(pm_slice_between(lines.data, end)));
        pm_buffer_puts(room, "\n");
        lines = pm_slice_between(end + 1, pm_slice_end(lines));
    }
    if (room->size == 0)
        return pm_event_line_data(lines);
    pm_buffer_put(room, pm_event_line_data(lines));
    return pm_buffer_slice(room);
}
