#include "output/html.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_LABEL = 400, CONTROL_PICTURES = 0x2400, REPLACEMENT_CHARACTER = 0xFFFD };

/* These would make a text read in another order than it is stored in. */
static bool overrides_direction(int32_t code)
{
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

void html_text(FILE *out, const char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        int32_t code;
        const utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &code);
        if (length < 1 || (code >= 0x7F && code <= 0x9F) || overrides_direction(code))
            fprintf(out, "&#%d;", REPLACEMENT_CHARACTER);
        else if (code < ' ' && code != '\n' && code != '\r' && code != '\t')
            fprintf(out, "&#%d;", CONTROL_PICTURES + code);
        else if (code == '&' || code == '<' || code == '>' || code == '"' || code == '\'')
            fprintf(out, "&#%d;", code);
        else
            fwrite(text + at, 1, (size_t)length, out);
        at += length < 1 ? 1 : (size_t)length;
    }
}

size_t character_start(const char *text, size_t offset)
{
    for (int back = 0; back < 3 && offset > 0 && (text[offset] & 0xC0) == 0x80; back++)
        offset--;
    return offset;
}

void html_label(FILE *out, const char *label)
{
    const size_t size = strnlen(label, MAX_LABEL + 1);
    html_text(out, label, size > MAX_LABEL ? character_start(label, MAX_LABEL) : size);
    if (size > MAX_LABEL)
        fputs("&hellip;", out);
}

void html_count(FILE *out, uint64_t count)
{
    if (count >= 1000)
        html_count(out, count / 1000);
    fprintf(out, count >= 1000 ? ",%03" PRIu64 : "%" PRIu64, count % 1000);
}

void html_expected(FILE *out, double count)
{
    if (count >= 10)
        html_count(out, (uint64_t)llround(count));
    else if (count >= 0.001 || count == 0)
        fprintf(out, "%.2g", count);
    else
        fputs("under 0.001", out);
}

void html_probability(FILE *out, double log10_p)
{
    if (log10_p >= -4) {
        fprintf(out, "%.2g", pow(10, log10_p));
        return;
    }
    const double exponent = floor(log10_p - log10(0.995)); /* So that 9.96 rounds to 1.0. */
    fprintf(out, "%.1f&nbsp;&times;&nbsp;10<sup>&minus;%.0f</sup>", pow(10, log10_p - exponent),
            -exponent);
}
