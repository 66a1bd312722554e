#include "text/formats/script.h"

#include "text/formats/loader.h"

static bool is_in_name(char c)
{
    return c == '_' || pm_is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

/* Passes over spaces and a comment, and between brackets over the ends of lines too. */
static void skip_blanks(pm_slice *rest, bool is_in_brackets)
{
    for (bool is_comment = false; rest->size > 0; *rest = pm_slice_after(*rest, 1)) {
        const char c = rest->data[0];
        is_comment = c == '#' || (is_comment && c != '\n');
        if (c == '\n' ? !is_in_brackets : !is_comment && !pm_is_space(c))
            return;
    }
}

static bool take(pm_slice *rest, const char *start)
{
    const bool found = pm_slice_starts(*rest, start);
    *rest = pm_slice_after(*rest, found ? strlen(start) : 0);
    return found;
}

static bool take_in_brackets(pm_slice *rest, const char *start)
{
    skip_blanks(rest, true);
    return take(rest, start);
}

/* Passes over a name, or else over one byte, and tells whether it is the pattern's name. */
static bool take_word(pm_slice *rest)
{
    size_t size = 0;
    while (size < rest->size && is_in_name(rest->data[size]))
        size++;
    const pm_slice name = pm_slice_part(*rest, 0, size);
    *rest = pm_slice_after(*rest, PM_MIN(PM_MAX(size, 1), rest->size));
    return pm_slice_is(name, "pat_str") || pm_slice_is(name, "PAT_STR");
}

/* It must be on one line. */
static bool take_raw_string(pm_slice *rest, pm_buffer *out)
{
    static const char *const openers[] = {"r\"\"\"", "r'''", "r\"", "r'"};
    for (size_t i = 0; i < PM_COUNT(openers); i++) {
        if (!take(rest, openers[i]))
            continue;
        const char *start = rest->data, *closer = openers[i] + 1;
        while (rest->size > 1 && rest->data[0] != '\n' && !pm_slice_starts(*rest, closer))
            *rest = pm_slice_after(*rest, rest->data[0] == '\\' ? 2 : 1);
        pm_buffer_put(out, pm_slice_between(start, rest->data));
        return take(rest, closer);
    }
    return false;
}

static bool take_constant(pm_slice *rest, pm_buffer *out)
{
    if (!take(rest, "\"|\".join(") && !take(rest, "'|'.join("))
        return take_raw_string(rest, out);
    if (!take_in_brackets(rest, "["))
        return false;
    bool has_comma = true;
    for (const char *bar = ""; !take_in_brackets(rest, "]"); bar = "|") {
        pm_buffer_puts(out, bar);
        if (!has_comma || !take_raw_string(rest, out))
            return false;
        has_comma = take_in_brackets(rest, ",");
    }
    return take_in_brackets(rest, ")");
}

/* Reads what follows the equals sign. Another string after the value could be a part of it. */
static bool take_value(pm_slice *rest, pm_buffer *pattern)
{
    skip_blanks(rest, false);
    pm_slice alias = *rest;
    take(&alias, "self.");
    if (take_word(&alias))
        *rest = alias;
    else if (pattern->size > 0 || !take_constant(rest, pattern))
        return false;
    skip_blanks(rest, false);
    if (!take(rest, "\n"))
        return rest->size == 0 || take(rest, ",") || take(rest, ")");
    pm_slice next = *rest;
    return !take_in_brackets(&next, "r\"") && !take(&next, "r'") && !take(&next, "+");
}

pm_status pm_script_pattern(pm_slice script, pm_buffer *pattern, pm_error *error)
{
    for (pm_slice rest = script; rest.size > 0;) {
        skip_blanks(&rest, true);
        const char *name = rest.data;
        if (!take_word(&rest))
            continue;
        skip_blanks(&rest, false);
        take(&rest, ": str");
        skip_blanks(&rest, false);
        if (take(&rest, "+=") || (take(&rest, "=") && !take_value(&rest, pattern)))
            return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                           "line %zu: the pattern is not one plain raw string, and Python is never "
                           "run; use the model's tokenizer.json",
                           1 + pm_slice_count(pm_slice_between(script.data, name), '\n'));
    }
    return pm_allocated(!pattern->failed, error);
}

bool pm_script_number(pm_slice script, const char *words, int32_t *number)
{
    const char *found = pm_slice_find(script, words);
    if (!found)
        return false;
    const char *start = found + strlen(words), *end = start;
    while (end < pm_slice_end(script) && is_in_name(*end))
        end++;
    return pm_load_whole_number(pm_slice_between(start, end), number);
}
