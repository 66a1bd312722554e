/* The lines of server-sent events. */
#ifndef PM_INPUT_LOGS_EVENTS_H
#define PM_INPUT_LOGS_EVENTS_H

#include "base/bytes.h"

#define PM_EVENT_DATA "data:"
#define PM_EVENT_DONE "[DONE]"

static inline bool pm_is_event_data(pm_slice line)
{
    return line.size > 0 && line.data[0] == 'd' && pm_slice_starts(line, PM_EVENT_DATA);
}

/* Whether the line is a comment, or a field of an event that is not its data. */
bool pm_is_event_filler(pm_slice line);

/* What follows `data:`, without the space around it. */
pm_slice pm_event_line_data(pm_slice line);

/* The data of an event of one or more such lines. If it has several, they are joined in `room`. */
pm_slice pm_event_data(pm_slice lines, char line_end, pm_buffer *room);

#endif
