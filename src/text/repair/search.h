/* Finding one's way in a text. Most texts need no repair, so each step skips to what might. */
#ifndef PM_TEXT_REPAIR_SEARCH_H
#define PM_TEXT_REPAIR_SEARCH_H

#include "base/utf8.h"
#include "text/steps/ascii.h"

/* For each of 16 places, whether the three bytes that start there are worth a closer look. */
typedef pm_lanes pm_sieve(pm_lanes first, pm_lanes second, pm_lanes third);

enum { PM_SIEVE_STRIDE = sizeof(pm_lanes), PM_SIEVE_REACH = PM_SIEVE_STRIDE + 2 };

/* The last bytes of a text, fewer than a sieve reaches over, and then zeros for two strides. */
typedef struct pm_padded_tail {
    char bytes[PM_SIEVE_STRIDE + PM_SIEVE_REACH];
} pm_padded_tail;

static inline pm_padded_tail pm_pad_tail(pm_slice text, const char *at)
{
    pm_padded_tail tail = {""};
    memcpy(tail.bytes, at, (size_t)(pm_slice_end(text) - at));
    return tail;
}

static inline uint64_t pm_sift(pm_sieve *sieve, const char *at)
{
    return pm_lane_bits(sieve(pm_load_lanes(at), pm_load_lanes(at + 1), pm_load_lanes(at + 2)));
}

/* The first place from `at` on that the sieve picks, or NULL. It must not pick three zeros. */
__attribute__((always_inline)) static inline const char *
pm_search_text(pm_slice text, const char *at, pm_sieve *sieve)
{
    for (; pm_slice_end(text) - at >= PM_SIEVE_REACH; at += PM_SIEVE_STRIDE) {
        const uint64_t picked = pm_sift(sieve, at);
        if (picked)
            return at + __builtin_ctzll(picked);
    }
    const pm_padded_tail tail = pm_pad_tail(text, at);
    const uint64_t picked = pm_sift(sieve, tail.bytes) |
                            pm_sift(sieve, tail.bytes + PM_SIEVE_STRIDE) << PM_SIEVE_STRIDE;
    return picked ? at + __builtin_ctzll(picked) : NULL;
}

static inline pm_lanes pm_precedes_two_spaces(pm_lanes first, pm_lanes second, pm_lanes third)
{
    return (pm_lanes)((first > ' ') & (second == ' ') & (third == ' '));
}

/* Thunderbird puts a space before the marks of a reply. */
static inline pm_lanes pm_precedes_reply_mark(pm_lanes first, pm_lanes second, pm_lanes third)
{
    return (pm_lanes)((first == '\n') & ((second == '>') | ((second == ' ') & (third == '>'))));
}

static inline bool pm_starts_with_reply_mark(pm_slice line)
{
    return pm_slice_starts(line, ">") || pm_slice_starts(line, " >");
}

/* The character that ends at `at`, or 0 at the start of the text. */
static inline uint32_t pm_code_before(pm_slice text, const char *at)
{
    const size_t offset = (size_t)(at - text.data);
    return offset ? pm_char_at(text.data + pm_utf8_start(text, offset - 1)).code : 0;
}

/* The character that starts at `at`, or 0 at the end of the text. */
static inline uint32_t pm_code_after(pm_slice text, const char *at)
{
    return at < pm_slice_end(text) ? pm_char_at(at).code : 0;
}

/* The line that holds `at`, without its LF. */
pm_slice pm_line_around(pm_slice text, const char *at);

/* Whether it has a sign such as =, _ or {, or a bracket that opens a call. */
bool pm_has_formula(pm_slice line);

/* Takes from `rest` the next stretch that is outside Markdown's ``` fences. False at the end. */
bool pm_take_prose(pm_slice *rest, pm_slice *prose);

#endif
