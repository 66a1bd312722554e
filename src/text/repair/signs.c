#include "text/repair/signs.h"

#include "text/repair/search.h"

/* The top bit of each lane is set once the sign has been seen there. */
typedef struct sightings {
    pm_lanes odd_byte, reply_mark, open_line, two_spaces;
} sightings;

static inline void look(sightings *seen, const char *at)
{
    const pm_lanes first = pm_load_lanes(at), second = pm_load_lanes(at + 1),
                   third = pm_load_lanes(at + 2);
    const pm_lanes line_end = (pm_lanes)(second == '\n');
    const pm_lanes may_stop_short = (pm_lanes)((first >= 'A') | (first == ',') | (first == ' '));
    const pm_lanes may_go_on = (pm_lanes)((third >= 'a') | (third == ' ') | (third == '\t'));
    seen->odd_byte |= first | (pm_lanes)(first == '\r');
    seen->reply_mark |= pm_precedes_reply_mark(first, second, third);
    seen->open_line |= may_stop_short & line_end & may_go_on;
    seen->two_spaces |= pm_precedes_two_spaces(first, second, third);
}

unsigned pm_signs_of_damage(pm_slice text)
{
    sightings seen = {0};
    const char *at = text.data;
    for (; pm_slice_end(text) - at >= PM_SIEVE_REACH; at += PM_SIEVE_STRIDE)
        look(&seen, at);
    const pm_padded_tail tail = pm_pad_tail(text, at);
    look(&seen, tail.bytes);
    look(&seen, tail.bytes + PM_SIEVE_STRIDE);
    const bool has_mark = pm_lane_bits(seen.reply_mark) || pm_starts_with_reply_mark(text);
    return (pm_lane_bits(seen.odd_byte) ? PM_SIGN_ODD_BYTE : 0) |
           (has_mark ? PM_SIGN_REPLY_MARK : 0) |
           (pm_lane_bits(seen.open_line) ? PM_SIGN_OPEN_LINE : 0) |
           (pm_lane_bits(seen.two_spaces) ? PM_SIGN_TWO_SPACES : 0);
}
