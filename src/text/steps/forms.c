#include "text/steps/forms.h"

#include "text/steps/ascii.h"

#include <utf8proc.h>

/* The most characters that one decomposes to. */
enum { MAX_PARTS = 18 };

typedef struct pm_form_char {
    int32_t code;
    uint8_t combining_class;
    uint8_t n_replaced; /* Characters of the input: 0 for a later part of a decomposition. */
} form_char;

/* A mask of the characters that might be unstable, going by their first bytes. */
static inline uint64_t suspects(pm_form form, const uint8_t *block)
{
    const uint64_t latin = pm_bytes_between(block, 0xC2, 0xCB);
    const uint64_t cyrillic = pm_bytes_between(block, 0xD0, 0xD1);
    const uint64_t ideographs = pm_bytes_between(block, 0xE4, 0xE9);
    return pm_bytes_between(block, 0xC2, 0xF4) & ~ideographs & ~(form.composes ? cyrillic : 0) &
           ~(form.composes && !form.compatibility ? latin : 0);
}

static bool is_unstable(pm_form form, const pm_unicode *unicode, const char *character)
{
    const uint32_t flags = PM_IS_NFC_UNSTABLE | (form.composes ? 0 : PM_IS_COMPOSITE) |
                           (form.compatibility ? PM_IS_COMPATIBILITY : 0);
    return pm_properties(unicode, pm_char_at(character).code) & flags;
}

static size_t find_unstable(pm_form form, const pm_unicode *unicode, pm_slice text, size_t at)
{
    for (; at < text.size; at += PM_ASCII_BLOCK) {
        uint8_t padded[PM_ASCII_BLOCK];
        const uint8_t *block = pm_block_at(text, at, padded);
        if (!pm_bytes_between(block, 0x80, 0xFF))
            continue;
        for (uint64_t rest = suspects(form, block); rest; rest &= rest - 1) {
            const size_t start = at + (size_t)__builtin_ctzll(rest);
            if (is_unstable(form, unicode, text.data + start))
                return start;
        }
    }
    return text.size;
}

/* The next stretch from `at` on that might change. It is empty at the end of the text. */
static pm_byte_range next_run(pm_form form, const pm_unicode *unicode, pm_slice text, size_t at)
{
    const size_t start = find_unstable(form, unicode, text, at);
    pm_byte_range run = {start, start};
    while (run.end < text.size && is_unstable(form, unicode, text.data + run.end))
        run.end += pm_char_at(text.data + run.end).size;
    if (form.composes && start > at && start < text.size) {
        const size_t base = pm_utf8_start(text, start - 1);
        if (pm_properties(unicode, pm_char_at(text.data + base).code) & PM_IS_NFC_BASE)
            run.start = base;
    }
    return run;
}

static bool decompose(pm_normalizer *normalizer, pm_form form, pm_slice run)
{
    const utf8proc_option_t options =
        UTF8PROC_DECOMPOSE | (form.compatibility ? UTF8PROC_COMPAT : 0);
    normalizer->chars.count = 0;
    for (size_t at = 0; at < run.size;) {
        if (!PM_GROW(normalizer->chars, normalizer->chars.count + MAX_PARTS))
            return false;
        const pm_char c = pm_char_at(run.data + at);
        int32_t parts[MAX_PARTS];
        const utf8proc_ssize_t count =
            utf8proc_decompose_char((int32_t)c.code, parts, MAX_PARTS, options, NULL);
        for (utf8proc_ssize_t i = 0; i < count; i++)
            normalizer->chars.items[normalizer->chars.count++] = (form_char){
                parts[i], (uint8_t)utf8proc_get_property(parts[i])->combining_class, i == 0};
        at += c.size;
    }
    return true;
}

/* A counting sort, since utf8proc's own takes quadratic time on a tower of marks. */
static bool sort_marks(pm_normalizer *normalizer, form_char *marks, size_t count)
{
    if (!PM_GROW(normalizer->sorted, count))
        return false;
    size_t starts[257] = {0};
    for (size_t i = 0; i < count; i++)
        starts[marks[i].combining_class + 1]++;
    for (size_t i = 1; i < PM_COUNT(starts); i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        normalizer->sorted.items[starts[marks[i].combining_class]++] = marks[i];
    memcpy(marks, normalizer->sorted.items, count * sizeof *marks);
    return true;
}

static bool order_marks(pm_normalizer *normalizer)
{
    form_char *chars = normalizer->chars.items;
    for (size_t start = 0, end = 0; start < normalizer->chars.count; start = ++end) {
        bool in_order = true;
        for (; end < normalizer->chars.count && chars[end].combining_class != 0; end++)
            in_order &=
                end == start || chars[end - 1].combining_class <= chars[end].combining_class;
        if (!in_order && !sort_marks(normalizer, chars + start, end - start))
            return false;
    }
    return true;
}

static bool absorb(form_char *starter, form_char next)
{
    int32_t pair[] = {starter->code, next.code};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_STABLE | UTF8PROC_COMPOSE) != 1)
        return false;
    starter->code = pair[0];
    starter->n_replaced += next.n_replaced;
    return true;
}

/* Returns how many characters are left. */
static size_t compose(form_char *chars, size_t count)
{
    form_char *starter = NULL, *end = chars;
    for (size_t i = 0; i < count; i++) {
        const form_char next = chars[i];
        const bool can_reach =
            starter && (end - 1 == starter || end[-1].combining_class < next.combining_class);
        if (can_reach && absorb(starter, next))
            continue;
        if (next.combining_class == 0)
            starter = end;
        *end++ = next;
    }
    return (size_t)(end - chars);
}

/* Puts each character, with any later parts that follow it, in place of those that it replaces. */
static bool write_run(pm_normalizer *normalizer, const char *at, pm_revision *revision)
{
    const form_char *next = normalizer->chars.items, *end = next + normalizer->chars.count;
    pm_buffer *content = &normalizer->content;
    while (next < end) {
        const char *start = at;
        for (size_t i = 0; i < next->n_replaced; i++)
            at += pm_char_at(at).size;
        const bool is_alone = next + 1 == end || next[1].n_replaced > 0;
        if (is_alone && next->n_replaced == 1 && pm_char_at(start).code == (uint32_t)next->code) {
            next++;
            continue;
        }
        content->size = 0;
        do {
            char *room = pm_buffer_reserve(content, 4);
            if (!room)
                return false;
            content->size += pm_utf8_write(room, (uint32_t)next->code);
        } while (++next < end && next->n_replaced == 0);
        pm_revise(revision, pm_slice_between(start, at), pm_buffer_slice(content),
                  pm_char_at(content->data).size);
    }
    return true;
}

bool pm_normalize(pm_normalizer *normalizer, pm_form form, const pm_unicode *unicode,
                  pm_revision *revision)
{
    const pm_slice text = revision->input.text;
    for (pm_byte_range run = next_run(form, unicode, text, 0); run.start < text.size;
         run = next_run(form, unicode, text, run.end)) {
        if (!decompose(normalizer, form, pm_slice_part(text, run.start, run.end)) ||
            !order_marks(normalizer))
            return false;
        if (form.composes)
            normalizer->chars.count = compose(normalizer->chars.items, normalizer->chars.count);
        if (!write_run(normalizer, text.data + run.start, revision))
            return false;
    }
    return true;
}

void pm_normalizer_release(pm_normalizer *normalizer)
{
    free(normalizer->chars.items);
    free(normalizer->sorted.items);
    pm_buffer_free(&normalizer->content);
}
