#include "text/formats/fancy_regex.h"

#include "base/utf8.h"
#include "text/unicode/properties.h"

enum { MAX_DEPTH = 32 };

/* For fancy-regex, the two joiners are word characters too. */
#define WORD_MEMBERS "\\w\\x{200C}\\x{200D}"
#define WORD "[" WORD_MEMBERS "]"

typedef struct respeller {
    pm_slice rest;
    pm_buffer *out;
    pm_error *error;
    bool ignores_case;
} respeller;

static bool take(respeller *r, const char *start)
{
    const bool found = pm_slice_starts(r->rest, start);
    r->rest = pm_slice_after(r->rest, found ? strlen(start) : 0);
    return found;
}

static bool replace(respeller *r, const char *start, const char *spelling)
{
    const bool found = take(r, start);
    if (found)
        pm_buffer_puts(r->out, spelling);
    return found;
}

static bool keep(respeller *r, const char *start)
{
    return replace(r, start, start);
}

static pm_status keep_bytes(respeller *r, size_t count)
{
    pm_buffer_append(r->out, r->rest.data, count);
    r->rest = pm_slice_after(r->rest, count);
    return PM_OK;
}

static bool is_at(const respeller *r, size_t at, const char *set)
{
    return at < r->rest.size && r->rest.data[at] && strchr(set, r->rest.data[at]);
}

/* Names what the next `size` bytes hold. */
static pm_status refuse(const respeller *r, size_t size)
{
    while (size < r->rest.size && pm_utf8_is_continuation(pm_bytes(r->rest)[size]))
        size++;
    return PM_FAIL(r->error, PM_ERR_UNSUPPORTED, "%s%s in a fancy-regex pattern is not supported",
                   r->ignores_case ? "case-insensitive " : "",
                   pm_quote(pm_slice_part(r->rest, 0, PM_MIN(size, r->rest.size))).text);
}

/* The size of what runs from here through the next closing brace, or 0 if there is none. */
static size_t through_brace(const respeller *r)
{
    const char *brace = memchr(r->rest.data, '}', r->rest.size);
    return brace ? (size_t)(brace + 1 - r->rest.data) : 0;
}

/* Without braces, Oniguruma would read \xE9 as a byte. */
static pm_status respell_code(respeller *r, int n_digits)
{
    const size_t size = 2 + (size_t)n_digits;
    for (size_t at = 2; at < size; at++)
        if (!is_at(r, at, "0123456789ABCDEFabcdef"))
            return refuse(r, at + 1);
    pm_buffer_printf(r->out, "\\x{%.*s}", n_digits, r->rest.data + 2);
    r->rest = pm_slice_after(r->rest, size);
    return PM_OK;
}

static pm_status respell_escape(respeller *r)
{
    if (is_at(r, 1, "nrtfvsd !\"#$%&'()*+,-./:;=?@[\\]^_`{|}~"))
        return keep_bytes(r, 2);
    if (r->ignores_case)
        return refuse(r, 2);
    if (replace(r, "\\w", WORD) || replace(r, "\\W", "[^" WORD_MEMBERS "]"))
        return PM_OK;
    if (is_at(r, 1, "pPx") && is_at(r, 2, "{") && through_brace(r))
        return keep_bytes(r, through_brace(r));
    if (is_at(r, 1, "xu"))
        return respell_code(r, is_at(r, 1, "x") ? 2 : 4);
    return is_at(r, 1, "SDhH") ? keep_bytes(r, 2) : refuse(r, 2);
}

/* Ignoring case, only Oniguruma lets one character stand for several, as ß for "ss". */
static pm_status respell_character(respeller *r)
{
    if (is_at(r, 0, "\\"))
        return respell_escape(r);
    if (r->ignores_case && pm_bytes(r->rest)[0] >= 0x80)
        return refuse(r, 1);
    size_t size = 1;
    while (size < r->rest.size && pm_utf8_is_continuation(pm_bytes(r->rest)[size]))
        size++;
    return keep_bytes(r, size);
}

static bool is_at_ligature(const respeller *r)
{
    return (is_at(r, 0, "sS") && is_at(r, 1, "sStT")) ||
           (is_at(r, 0, "fF") && is_at(r, 1, "fFiIlL"));
}

static pm_status respell_class(respeller *r)
{
    static const char *const doubtful[] = {"--", "~~", "[:", "[]", "[^]"};
    size_t depth = 0;
    do {
        for (size_t i = 0; i < PM_COUNT(doubtful); i++)
            if (pm_slice_starts(r->rest, doubtful[i]))
                return refuse(r, strlen(doubtful[i]));
        depth += is_at(r, 0, "[");
        depth -= is_at(r, 0, "]");
        PM_TRY(respell_character(r));
    } while (depth > 0 && r->rest.size > 0);
    return PM_OK;
}

/* After a count, Oniguruma reads + as a second repeat, and ? as an option if the count is exact. */
static pm_status respell_count(respeller *r, size_t atom_start)
{
    size_t size = 1;
    while (is_at(r, size, "0123456789,"))
        size++;
    if (size == 1 || !is_at(r, size++, "}"))
        return refuse(r, size);
    if (is_at(r, size, "?") && (!memchr(r->rest.data, ',', size) || is_at(r, size + 1, "+")))
        return refuse(r, size + 1);
    keep_bytes(r, size);
    if (take(r, "+") && pm_buffer_puts(r->out, "(?>)")) {
        char *atom = r->out->data + atom_start;
        memmove(atom + 3, atom, r->out->size - atom_start - 4);
        memcpy(atom, "(?>", 3); /* NOLINT(bugprone-not-null-terminated-result) */
    }
    return PM_OK;
}

static bool respell_anchor(respeller *r)
{
    return replace(r, "^", "\\A") || replace(r, "$", "\\z") || keep(r, "\\A") || keep(r, "\\z") ||
           replace(r, "\\b", "(?:(?<=" WORD ")(?!" WORD ")|(?<!" WORD ")(?=" WORD "))") ||
           replace(r, "\\B", "(?:(?<=" WORD ")(?=" WORD ")|(?<!" WORD ")(?!" WORD "))");
}

static pm_status respell_sequence(respeller *r, int depth);

static pm_status respell_group(respeller *r, int depth)
{
    if (depth == MAX_DEPTH)
        return PM_FAIL(r->error, PM_ERR_LIMIT, "a pattern is nested past the limit of %d levels",
                       MAX_DEPTH);
    const bool ignored_case = r->ignores_case;
    if (keep(r, "(?i:"))
        r->ignores_case = true;
    else if (!is_at(r, 1, "?"))
        keep(r, "(");
    else if (!(keep(r, "(?:") || keep(r, "(?>") || keep(r, "(?=") || keep(r, "(?!") ||
               keep(r, "(?<=") || keep(r, "(?<!")))
        return refuse(r, 3);
    PM_TRY(respell_sequence(r, depth + 1));
    r->ignores_case = ignored_case;
    keep(r, ")");
    return PM_OK;
}

/* Goes on to the end of the group. Brackets that do not pair are left for Oniguruma to report. */
static pm_status respell_sequence(respeller *r, int depth)
{
    size_t atom_start = r->out->size;
    while (r->rest.size > 0 && !(depth > 0 && is_at(r, 0, ")"))) {
        if (is_at(r, 0, "{")) {
            PM_TRY(respell_count(r, atom_start));
            continue;
        }
        atom_start = r->out->size;
        if (r->ignores_case && is_at_ligature(r))
            return refuse(r, 2);
        if (is_at(r, 0, "("))
            PM_TRY(respell_group(r, depth));
        else if (!respell_anchor(r))
            PM_TRY(is_at(r, 0, "[") ? respell_class(r) : respell_character(r));
    }
    return PM_OK;
}

pm_status pm_respell_fancy_regex(pm_slice pattern, pm_buffer *out, pm_error *error)
{
    pm_buffer_clear(out);
    respeller r = {pattern, out, error, .ignores_case = false};
    PM_TRY(respell_sequence(&r, 0));
    return pm_allocated(!out->failed, error);
}
