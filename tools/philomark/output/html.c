#include "output/html.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_LABEL = 400, CONTROL_PICTURES = 0x2400, REPLACEMENT_CHARACTER = 0xFFFD };

/* These would make a text read in another order than it is stored in. */
static bool overrides_direction(uint32_t code)
{
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

void pm_html_text(FILE *out, pm_slice text)
{
    while (text.size > 0) {
        uint32_t code;
        const size_t length = pm_utf8_read(text, &code);
        if (length == 0 || (code >= 0x7F && code <= 0x9F) || overrides_direction(code))
            fprintf(out, "&#%d;", REPLACEMENT_CHARACTER);
        else if (code < ' ' && code != '\n' && code != '\r' && code != '\t')
            fprintf(out, "&#%" PRIu32 ";", CONTROL_PICTURES + code);
        else if (code == '&' || code == '<' || code == '>' || code == '"' || code == '\'')
            fprintf(out, "&#%" PRIu32 ";", code);
        else
            fwrite(text.data, 1, length, out);
        text = pm_slice_after(text, PM_MAX(length, 1));
    }
}

void pm_html_label(FILE *out, pm_slice label)
{
    size_t size = PM_MIN(label.size, MAX_LABEL);
    while (size < label.size && size > MAX_LABEL - 3 &&
           pm_utf8_is_continuation(pm_bytes(label)[size]))
        size--;
    pm_html_text(out, (pm_slice){label.data, size});
    if (size < label.size)
        fputs("&hellip;", out);
}

void pm_html_count(FILE *out, uint64_t count)
{
    if (count >= 1000)
        pm_html_count(out, count / 1000);
    fprintf(out, count >= 1000 ? ",%03" PRIu64 : "%" PRIu64, count % 1000);
}

void pm_html_expected(FILE *out, double count)
{
    if (count >= 10)
        pm_html_count(out, (uint64_t)llround(count));
    else if (count >= 0.001 || count == 0)
        fprintf(out, "%.2g", count);
    else
        fputs("under 0.001", out);
}

void pm_html_probability(FILE *out, double log10_p)
{
    if (log10_p >= -4) {
        fprintf(out, "%.2g", pow(10, log10_p));
        return;
    }
    const double exponent = floor(log10_p - log10(0.995)); /* So that 9.96 rounds to 1.0. */
    fprintf(out, "%.1f&nbsp;&times;&nbsp;10<sup>&minus;%.0f</sup>", pow(10, log10_p - exponent),
            -exponent);
}
