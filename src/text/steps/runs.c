#include "text/steps/runs.h"

#include "text/steps/classes.h"

/* ---- Knowing the form ---- */

static bool is_one_of(pm_slice source, size_t at, const char *set)
{
    return at < source.size && source.data[at] && strchr(set, source.data[at]);
}

size_t pm_class_size(pm_slice source)
{
    for (size_t at = 0, depth = 0; at < source.size; at++) {
        if (source.data[at] == '\\') {
            if (is_one_of(source, ++at, "cCM"))
                return 0;
        } else if (source.data[at] == '[') {
            if (is_one_of(source, at + 1 + is_one_of(source, at + 1, "^"), ":]"))
                return 0;
            depth++;
        } else if (source.data[at] == ']' && --depth == 0) {
            return at + 1;
        }
    }
    return 0;
}

/* The size of what matches exactly one character at the start of `source`, or 0. */
static size_t atom_size(pm_slice source)
{
    if (pm_slice_starts(source, "["))
        return pm_class_size(source);
    if (pm_slice_starts(source, "\\p{")) {
        const char *brace = pm_slice_find(source, "}");
        return brace ? (size_t)(brace + 1 - source.data) : 0;
    }
    if (pm_slice_starts(source, "\\"))
        return is_one_of(source, 1, "dDnrsStwW") ? 2 : 0;
    return source.size == 0 || is_one_of(source, 0, "$()*+.?^{|") ? 0
                                                                  : pm_char_at(source.data).size;
}

/* Reads all that follows `member`: "+", "+$", a count below 10, or only copies of it. */
static bool read_repeat(pm_runs *runs, pm_slice member, pm_slice rest)
{
    runs->fewest = 1;
    runs->most = SIZE_MAX;
    runs->ends_line = pm_slice_is(rest, "+$");
    if (runs->ends_line || pm_slice_is(rest, "+"))
        return true;
    if (pm_slice_starts(rest, "{") && is_one_of(rest, 1, "123456789")) {
        runs->fewest = (size_t)(rest.data[1] - '0');
        rest = pm_slice_after(rest, 2);
        if (pm_slice_is(rest, "}"))
            runs->most = runs->fewest;
        else if (rest.size == 3 && rest.data[0] == ',' && pm_is_digit(rest.data[1]) &&
                 rest.data[2] == '}')
            runs->most = (size_t)(rest.data[1] - '0');
        else
            return pm_slice_is(rest, ",}");
        return runs->fewest <= runs->most;
    }
    for (; runs->fewest < 9 && pm_slice_has_prefix(rest, member); runs->fewest++)
        rest = pm_slice_after(rest, member.size);
    runs->most = runs->fewest;
    return rest.size == 0;
}

static bool compile_atom(OnigRegex *regex, pm_slice atom, OnigEncoding encoding)
{
    OnigErrorInfo details;
    return onig_new(regex, pm_bytes(atom), pm_bytes(atom) + atom.size, ONIG_OPTION_NONE, encoding,
                    ONIG_SYNTAX_ONIGURUMA, &details) != ONIGERR_MEMORY;
}

bool pm_runs_compile(pm_runs *runs, pm_slice source, OnigEncoding encoding)
{
    const pm_slice first = {source.data, atom_size(source)};
    const bool has_prefix =
        first.size > 0 && pm_slice_starts(pm_slice_after(source, first.size), "?");
    const pm_slice rest = pm_slice_after(source, has_prefix ? first.size + 1 : 0);
    const pm_slice member = {rest.data, atom_size(rest)};
    if (member.size == 0 || !read_repeat(runs, member, pm_slice_after(rest, member.size)) ||
        (has_prefix && runs->ends_line))
        return true;
    if (has_prefix && !compile_atom(&runs->prefix, first, encoding))
        return false;
    return (has_prefix && !runs->prefix) || compile_atom(&runs->member, member, encoding);
}

void pm_runs_release(pm_runs *runs)
{
    onig_free(runs->prefix);
    onig_free(runs->member);
}

/* ---- Finding the runs ---- */

/* What is known of a character. */
enum { ASKED = 1, PREFIX = 2, MEMBER = 4, NUM_CHARACTERS = 0x110000 };

typedef struct search {
    const pm_runs *runs;
    const pm_unicode *unicode;
    pm_slice text;
    uint8_t *kinds;
} search;

static bool matches(OnigRegex atom, uint32_t code)
{
    OnigUChar bytes[4];
    const size_t size = pm_utf8_write((char *)bytes, code);
    return atom && onig_match(atom, bytes, bytes + size, bytes, NULL, ONIG_OPTION_NONE) > 0;
}

__attribute__((cold)) static uint8_t ask(const pm_runs *runs, const pm_unicode *unicode,
                                         uint32_t code)
{
    code = pm_stand_in(unicode, code);
    return ASKED | (matches(runs->prefix, code) ? PREFIX : 0) |
           (matches(runs->member, code) ? MEMBER : 0);
}

static inline uint8_t kind_of(const search *s, uint32_t code)
{
    if (!s->kinds[code])
        s->kinds[code] = ask(s->runs, s->unicode, code);
    return s->kinds[code];
}

/* Where the members from `at` on end, or 0 if they are too few. */
static inline size_t end_of_run(const search *s, size_t at)
{
    size_t count = 0;
    for (; count < s->runs->most && at < s->text.size; count++) {
        const pm_char c = pm_char_at(s->text.data + at);
        if (!(kind_of(s, c.code) & MEMBER))
            break;
        at += c.size;
    }
    return count >= s->runs->fewest ? at : 0;
}

/* Shortens a run to the last place where $ matches, which may leave it empty. */
static pm_byte_range to_line_end(pm_slice text, pm_byte_range run)
{
    while (run.end > run.start && run.end < text.size && text.data[run.end] != '\n')
        run.end--;
    return run;
}

bool pm_runs_find(const pm_runs *runs, const pm_unicode *unicode, pm_slice text,
                  pm_matcher *matcher)
{
    if (!matcher->kinds && !(matcher->kinds = calloc(NUM_CHARACTERS, 1)))
        return false;
    const search s = {runs, unicode, text, matcher->kinds};
    for (size_t at = 0; at < text.size;) {
        const pm_char c = pm_char_at(text.data + at);
        const uint8_t kind = kind_of(&s, c.code);
        size_t end = kind & PREFIX ? end_of_run(&s, at + c.size) : 0;
        if (!end && (kind & MEMBER))
            end = end_of_run(&s, at);
        if (!end) {
            at += c.size;
            continue;
        }
        const pm_byte_range run = {at, end}, match = runs->ends_line ? to_line_end(text, run) : run;
        if (match.start < match.end && !PM_PUSH(matcher->matches, match))
            return false;
        at = end;
    }
    return true;
}
