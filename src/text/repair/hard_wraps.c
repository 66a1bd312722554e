/*
 * Line ends that a margin put in. A break in mid-sentence says that the line fitted and the next
 * word did not, so it votes for the margins in between. If the votes agree, the text was wrapped.
 */
#include "text/repair/script.h"
#include "text/repair/search.h"
#include "text/repair/steps.h"
#include "text/unicode/properties.h"

/* In columns. Verse, lists and code have lines as short as those of a narrow margin. */
enum { MIN_MARGIN = 24, NARROW_MARGIN = 48, MAX_MARGIN = 200 };

/* As many breaks as this do not agree by chance. */
enum { ENOUGH_VOTES = 3 };

/* Two neighbouring lines, neither of them blank, without the spaces between them. */
typedef struct line_break {
    pm_slice above, below;
    uint32_t last, first; /* The characters on either side. */
    pm_slice whole_above; /* With the spaces at its end. */
} line_break;

/* A walk over the breaks outside fences. Only `rest` is set at the start. */
typedef struct walk {
    pm_slice rest, prose;
    pm_slice line; /* The latest that was taken. */
} walk;

static bool take_line(walk *at)
{
    while (at->prose.size == 0)
        if (!pm_take_prose(&at->rest, &at->prose))
            return false;
    const char *end = memchr(at->prose.data, '\n', at->prose.size);
    at->line = end ? pm_slice_between(at->prose.data, end) : at->prose;
    at->prose = pm_slice_after(at->prose, at->line.size + (end != NULL));
    return true;
}

static bool take_break(walk *at, line_break *found)
{
    for (pm_slice whole = at->line; take_line(at); whole = at->line) {
        pm_slice above = whole, below = at->line;
        while (above.size > 0 && pm_slice_end(above)[-1] == ' ')
            above.size--;
        while (below.size > 0 && pm_is_space(below.data[0]))
            below = pm_slice_after(below, 1);
        if (above.size > 0 && below.size > 0) {
            *found = (line_break){above, below, pm_code_before(above, pm_slice_end(above)),
                                  pm_char_at(below.data).code, whole};
            return true;
        }
    }
    return false;
}

/* Chinese and Japanese, with their punctuation: two columns wide, and set without spaces. */
static bool is_wide(uint32_t code)
{
    return (code >= 0x3000 && code < 0xA000) || (code >= 0xFF00 && code <= 0xFF60);
}

static size_t width_of(pm_slice text)
{
    size_t width = pm_skip_ascii(text, 0);
    for (size_t at = width; at < text.size; at++) {
        const uint8_t byte = pm_bytes(text)[at];
        width += !pm_utf8_is_continuation(byte);
        width += byte >= 0xE3 && is_wide(pm_char_at(text.data + at).code);
    }
    return width;
}

/* What one more word would make of the `width` of the line above. Uneven type needs some slack. */
static size_t reach_of(const line_break *at, size_t width)
{
    const char *space = memchr(at->below.data, ' ', at->below.size);
    const pm_slice word = space ? pm_slice_between(at->below.data, space) : at->below;
    const size_t reach = width + (is_wide(at->first) ? 2 : 1 + width_of(word));
    return reach + (reach > NARROW_MARGIN ? reach / 10 : 0);
}

static bool is_in_mid_sentence(const line_break *at)
{
    if (at->last != ',' && pm_script_of(at->last) == PM_NO_SCRIPT)
        return false;
    if (at->first < 0x80)
        return at->first >= 'a' && at->first <= 'z';
    const uint32_t category = pm_unicode_search(at->first) & PM_CATEGORY_BITS;
    return category == PM_LL || category == PM_LO;
}

/* Its comments may keep to a margin, but those breaks are the model's own. */
static bool is_source_code(pm_slice text)
{
    size_t n_lines = 0, n_statements = 0;
    for (walk at = {.rest = text}; take_line(&at); n_lines += at.line.size > 0)
        n_statements += at.line.size > 0 && pm_is_space(at.line.data[0]) && pm_has_formula(at.line);
    return 5 * n_statements > n_lines;
}

static bool may_vote(const line_break *at)
{
    return at->above.size >= MIN_MARGIN && is_in_mid_sentence(at) && !pm_has_formula(at->above) &&
           !pm_slice_starts(at->above, "#") && !pm_slice_starts(at->above, "//");
}

static size_t with_leeway(size_t margin)
{
    return margin + margin / 4;
}

static bool all_lines_fit(pm_slice text, size_t margin)
{
    for (walk at = {.rest = text}; take_line(&at);)
        if (width_of(at.line) > with_leeway(margin))
            return false;
    return true;
}

/* The margin that the text was wrapped at, or 0. */
static size_t find_margin(pm_slice text)
{
    uint32_t votes[MAX_MARGIN + 1] = {0};
    size_t n_voters = 0, best = 0;
    walk at = {.rest = text};
    for (line_break next; take_break(&at, &next);) {
        if (!may_vote(&next))
            continue;
        n_voters++;
        const size_t width = width_of(next.above);
        const size_t end = PM_MIN(reach_of(&next, width), PM_COUNT(votes));
        for (size_t margin = PM_MAX(width, MIN_MARGIN); margin < end; margin++)
            best = ++votes[margin] > votes[best] ? margin : best;
    }
    const size_t n_for = votes[best], n_against = n_voters - n_for;
    const bool is_narrow = best < NARROW_MARGIN;
    if (n_for >= ENOUGH_VOTES)
        return n_for >= (is_narrow ? 3 * n_against : n_against / 2) ? best : 0;
    return !is_narrow && n_against == 0 && all_lines_fit(text, best) ? best : 0;
}

/*
 * The width at which a terminal cut the lines, or 0. A cut takes no notice of words, so the lines
 * are equally long, and a space lies beside only some of the breaks.
 */
static size_t find_cut(pm_slice text)
{
    size_t cut = 0, n_voters = 0, n_spaced = 0;
    walk at = {.rest = text};
    for (line_break next; take_break(&at, &next);) {
        if (!may_vote(&next))
            continue;
        const size_t width = width_of(next.whole_above);
        if (n_voters++ > 0 && width != cut)
            return 0;
        cut = width;
        n_spaced += next.below.data - pm_slice_end(next.above) > 1;
    }
    return n_voters >= ENOUGH_VOTES && n_spaced > 0 && n_spaced < n_voters ? cut : 0;
}

static void join_cut_lines(pm_editor *editor, size_t cut)
{
    walk at = {.rest = editor->input};
    for (line_break next; take_break(&at, &next);)
        if (width_of(next.whole_above) == cut)
            pm_editor_replace(editor, (pm_slice){pm_slice_end(next.whole_above), 1},
                              pm_slice_of(""));
}

/* Whether a line opens a list's item, a heading, a quotation or a table's row. */
static bool opens_block(pm_slice line)
{
    static const char *const marks[] = {"- ", "* ", "+ ",  "\xE2\x80\xA2", "#",
                                        ">",  "|",  "---", "==="};
    for (size_t i = 0; i < PM_COUNT(marks); i++)
        if (pm_slice_starts(line, marks[i]))
            return true;
    size_t digits = 0;
    while (digits < PM_MIN(line.size, 2) && pm_is_digit(line.data[digits]))
        digits++;
    const pm_slice rest = pm_slice_after(line, digits);
    return digits > 0 && (pm_slice_starts(rest, ". ") || pm_slice_starts(rest, ") "));
}

static bool is_wrap(const line_break *at, size_t margin, bool follows_wrap)
{
    /* Lower case shows it at any margin, even in the stub of a line that was wrapped twice. */
    if ((follows_wrap || at->above.size >= MIN_MARGIN) && is_in_mid_sentence(at) &&
        pm_is_alphabet(pm_script_of(at->first)) && !pm_has_formula(at->above))
        return true;
    const size_t width = width_of(at->above);
    return reach_of(at, width) > margin && width <= with_leeway(margin) && !opens_block(at->below);
}

/* What stood where the line was broken. */
static const char *joint_of(const line_break *at)
{
    const char *end = pm_slice_end(at->above);
    const bool ends_in_hyphen = at->last == '-' && at->above.size > 1 && end[-2] != ' ';
    return *end != ' ' && (ends_in_hyphen || is_wide(at->last) || is_wide(at->first)) ? "" : " ";
}

static void join_wrapped_lines(pm_editor *editor, size_t margin)
{
    walk at = {.rest = editor->input};
    const char *joined_to = NULL;
    for (line_break next; take_break(&at, &next);) {
        const bool follows_wrap = joined_to && joined_to >= next.above.data;
        if (!is_wrap(&next, margin, follows_wrap))
            continue;
        joined_to = next.below.data;
        pm_editor_replace(editor, pm_slice_between(pm_slice_end(next.above), joined_to),
                          pm_slice_of(joint_of(&next)));
    }
}

void pm_repair_hard_wraps(pm_editor *editor)
{
    const size_t margin = find_margin(editor->input);
    if (margin == 0 || is_source_code(editor->input))
        return;
    const size_t cut = find_cut(editor->input);
    if (cut > 0)
        join_cut_lines(editor, cut);
    else
        join_wrapped_lines(editor, margin);
}
