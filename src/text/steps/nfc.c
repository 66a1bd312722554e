#include "text/steps/nfc.h"

#include <utf8proc.h>

/* The most characters that one decomposes to. */
enum { MAX_PARTS = 4 };

static size_t skip_while(const pm_unicode *unicode, pm_slice text, size_t at, bool unstable)
{
    while (at < text.size) {
        const pm_char c = pm_char_at(text.data + at);
        if (((pm_properties(unicode, c.code) & PM_IS_NFC_UNSTABLE) != 0) != unstable)
            break;
        at = c.size == 1 ? pm_skip_ascii(text, at) : at + c.size;
    }
    return at;
}

pm_byte_range pm_nfc_next_run(const pm_unicode *unicode, pm_slice text, size_t at)
{
    const size_t start = skip_while(unicode, text, at, false);
    pm_byte_range run = {start, skip_while(unicode, text, start, true)};
    if (start > at && start < text.size) {
        const size_t base = pm_utf8_start(text, start - 1);
        if (pm_properties(unicode, pm_char_at(text.data + base).code) & PM_IS_NFC_BASE)
            run.start = base;
    }
    return run;
}

static uint8_t class_of(int32_t code)
{
    return (uint8_t)utf8proc_get_property(code)->combining_class;
}

/* A counting sort, since utf8proc's own takes quadratic time on a tower of marks. */
static bool sort_marks(pm_nfc *nfc, int32_t *marks, size_t count)
{
    if (!PM_GROW(nfc->sorted, count))
        return false;
    size_t starts[257] = {0};
    for (size_t i = 0; i < count; i++)
        starts[class_of(marks[i]) + 1]++;
    for (size_t i = 1; i < PM_COUNT(starts); i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        nfc->sorted.items[starts[class_of(marks[i])]++] = marks[i];
    memcpy(marks, nfc->sorted.items, count * sizeof *marks);
    return true;
}

static bool order_marks(pm_nfc *nfc)
{
    int32_t *codes = nfc->codes.items;
    for (size_t start = 0, end = 0; start < nfc->codes.count; start = ++end) {
        bool in_order = true;
        for (; end < nfc->codes.count && class_of(codes[end]) != 0; end++)
            in_order &= end == start || class_of(codes[end - 1]) <= class_of(codes[end]);
        if (!in_order && !sort_marks(nfc, codes + start, end - start))
            return false;
    }
    return true;
}

bool pm_nfc_compose(pm_nfc *nfc, pm_slice run, pm_slice *composed)
{
    const utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    nfc->codes.count = 0;
    for (size_t at = 0; at < run.size;) {
        /* One more, for the terminator that utf8proc_reencode writes. */
        if (!PM_GROW(nfc->codes, nfc->codes.count + MAX_PARTS + 1))
            return false;
        const pm_char c = pm_char_at(run.data + at);
        nfc->codes.count += (size_t)utf8proc_decompose_char(
            (int32_t)c.code, nfc->codes.items + nfc->codes.count, MAX_PARTS, options, NULL);
        at += c.size;
    }
    if (!order_marks(nfc))
        return false;
    const utf8proc_ssize_t size =
        utf8proc_reencode(nfc->codes.items, (utf8proc_ssize_t)nfc->codes.count, options);
    *composed = (pm_slice){(const char *)nfc->codes.items, (size_t)size};
    return true;
}

void pm_nfc_release(pm_nfc *nfc)
{
    free(nfc->codes.items);
    free(nfc->sorted.items);
}
