#include "config/redact.h"

/* Longer than a timestamp, and shorter than all but one random key in 100,000. */
#define KEY_LIKE_DIGITS 15
/* With one stray character among them. Any two neighbouring groups of a UUID have fewer. */
#define MISTYPED_DIGITS 17
/* Lower, since blanking too much of a message costs less than refusing a good config. */
#define REDACTED_DIGITS 6
#define REDACTED_GROUPED_DIGITS 13

static size_t hex_run(const char *text)
{
    return strspn(text, "0123456789abcdefABCDEF");
}

/* Hex digits with single other characters among them: a key in groups, or with slips. */
typedef struct stretch {
    size_t length, n_digits;
} stretch;

static stretch stretch_at(const char *text)
{
    stretch found = {hex_run(text), hex_run(text)};
    while (found.length && text[found.length] && text[found.length] != '/') {
        const size_t run = hex_run(text + found.length + 1);
        if (!run)
            break;
        found.length += 1 + run;
        found.n_digits += run;
    }
    return found;
}

static bool holds_decimal_digit(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] >= '0' && text[i] <= '9')
            return true;
    return false;
}

bool pm_resembles_key(const char *text)
{
    const stretch whole = stretch_at(text);
    if (!text[whole.length] && whole.n_digits >= KEY_LIKE_DIGITS &&
        holds_decimal_digit(text, whole.length) && !strchr(text, '-')) /* not a date or a UUID */
        return true;
    while (*text) {
        const size_t run = hex_run(text), after_a_slip = text[run] ? hex_run(text + run + 1) : 0;
        if ((run >= KEY_LIKE_DIGITS || run + after_a_slip >= MISTYPED_DIGITS) &&
            holds_decimal_digit(text, run + after_a_slip))
            return true;
        text += PM_MAX(run, 1);
    }
    return false;
}

void pm_redact(const char *text, char *redacted, size_t capacity)
{
    size_t length = 0;
    while (*text && length + sizeof "***" < capacity) {
        const stretch ahead = stretch_at(text);
        if (hex_run(text) >= REDACTED_DIGITS || ahead.n_digits >= REDACTED_GROUPED_DIGITS) {
            memset(redacted + length, '*', 3);
            length += 3;
            text += ahead.n_digits >= REDACTED_GROUPED_DIGITS ? ahead.length : 0;
            text += strcspn(text, "/. "); /* past a longer slip, too */
        } else {
            const unsigned char c = (unsigned char)*text++;
            redacted[length++] = (char)(c < ' ' || c == 0x7F ? '?' : c);
        }
    }
    redacted[length] = '\0';
}
