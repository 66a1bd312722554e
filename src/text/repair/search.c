#include "text/repair/search.h"

pm_slice pm_line_around(pm_slice text, const char *at)
{
    const char *end = memchr(at, '\n', (size_t)(pm_slice_end(text) - at));
    while (at > text.data && at[-1] != '\n')
        at--;
    return pm_slice_between(at, end ? end : pm_slice_end(text));
}

static pm_lanes is_formula(pm_lanes first, pm_lanes second, pm_lanes third)
{
    (void)third;
    return (pm_lanes)((first == '=') | (first == '_') | (first == '{') | (first == '}') |
                      (first == '<') | ((first > ' ') & (second == '(')));
}

bool pm_has_formula(pm_slice line)
{
    return pm_search_text(line, line.data, is_formula) != NULL;
}

/* The next line that opens with a fence, or an empty one at the end. */
static pm_slice find_fence(pm_slice text, const char *at)
{
    while ((at = memchr(at, '`', (size_t)(pm_slice_end(text) - at)))) {
        const pm_slice line = pm_line_around(text, at);
        if (pm_slice_starts(pm_slice_trim_start(line), "```"))
            return line;
        at = pm_slice_end(line);
    }
    return pm_slice_after(text, text.size);
}

bool pm_take_prose(pm_slice *rest, pm_slice *prose)
{
    if (rest->size == 0)
        return false;
    const pm_slice opening = find_fence(*rest, rest->data);
    const pm_slice closing = find_fence(*rest, pm_slice_end(opening));
    *prose = pm_slice_between(rest->data, opening.data);
    *rest = pm_slice_between(pm_slice_end(closing), pm_slice_end(*rest));
    return true;
}
