#include "text/steps/delimiters.h"

#include "text/steps/ascii.h"

typedef enum kind { NONE, OTHER, SPACE, WORD, PUNCTUATION } kind;

/* Sorts characters by their properties. */
typedef kind kind_fn(uint32_t properties);

static inline kind by_space(uint32_t properties)
{
    return PM_SPACES >> (properties & PM_CATEGORY_BITS) & 1 ? SPACE : OTHER;
}

static inline kind by_space_and_word(uint32_t properties)
{
    return properties & PM_IS_WORD ? WORD : by_space(properties);
}

static inline kind by_punctuation(uint32_t properties)
{
    return properties & PM_IS_PUNCTUATION ? PUNCTUATION : OTHER;
}

static inline size_t skip_run(const pm_unicode *unicode, pm_slice text, size_t at, kind_fn *kind_of,
                              kind skipped)
{
    while (at < text.size) {
        const pm_char c = pm_char_at(text.data + at);
        if (kind_of(pm_properties(unicode, c.code)) != skipped)
            break;
        at += c.size;
    }
    return at;
}

size_t pm_skip_white_space(const pm_unicode *unicode, pm_slice text, size_t at)
{
    return skip_run(unicode, text, at, by_space, SPACE);
}

size_t pm_find_white_space(const pm_unicode *unicode, pm_slice text, size_t at)
{
    return skip_run(unicode, text, at, by_space, OTHER);
}

/* Lists the runs of one kind each, leaving out those that are `dropped`. */
static inline size_t scan_runs(const pm_unicode *unicode, pm_slice text, size_t at,
                               pm_byte_range *words, kind_fn *kind_of, kind dropped)
{
    size_t count = 0;
    while (count < PM_WORD_BATCH && at < text.size) {
        const pm_char first = pm_char_at(text.data + at);
        const kind run = kind_of(pm_properties(unicode, first.code));
        words[count].start = at;
        words[count].end = at = skip_run(unicode, text, at + first.size, kind_of, run);
        count += run != dropped;
    }
    return count;
}

size_t pm_scan_between_spaces(const pm_unicode *unicode, pm_slice text, size_t at,
                              pm_byte_range *words)
{
    return scan_runs(unicode, text, at, words, by_space, SPACE);
}

size_t pm_scan_words_and_symbols(const pm_unicode *unicode, pm_slice text, size_t at,
                                 pm_byte_range *words)
{
    return scan_runs(unicode, text, at, words, by_space_and_word, SPACE);
}

/* A mask of the block's bytes that are a space, or that start as the mark does. */
static uint64_t possible_starts(pm_slice text, size_t at)
{
    uint8_t padded[PM_ASCII_BLOCK];
    const uint8_t *block = pm_block_at(text, at, padded), mark = (uint8_t)PM_SPACE_MARK[0];
    return pm_bytes_between(block, ' ', ' ') | pm_bytes_between(block, mark, mark);
}

size_t pm_scan_from_spaces(const pm_unicode *unicode, pm_slice text, size_t at,
                           pm_byte_range *words)
{
    (void)unicode;
    size_t count = 0;
    for (size_t block = at + 1; block < text.size; block += PM_ASCII_BLOCK) {
        for (uint64_t starts = possible_starts(text, block); starts; starts &= starts - 1) {
            const size_t end = block + (size_t)__builtin_ctzll(starts);
            if (text.data[end] != ' ' && !pm_slice_starts(pm_slice_after(text, end), PM_SPACE_MARK))
                continue;
            words[count++] = (pm_byte_range){at, end};
            at = end;
            if (count == PM_WORD_BATCH)
                return count;
        }
    }
    words[count++] = (pm_byte_range){at, text.size};
    return count;
}

/* Each punctuation character is a match of its own, which may join the run beside it. */
static inline size_t scan_punctuation(const pm_unicode *unicode, pm_slice text, size_t at,
                                      pm_byte_range *words, pm_behavior behavior)
{
    size_t count = 0;
    for (; count < PM_WORD_BATCH && at < text.size; at = words[count++].end) {
        size_t end = skip_run(unicode, text, at, by_punctuation, OTHER);
        if (end == at || (behavior == PM_MERGED_WITH_PREVIOUS && end < text.size)) {
            end += pm_char_at(text.data + end).size;
            if (behavior == PM_MERGED_WITH_NEXT)
                end = skip_run(unicode, text, end, by_punctuation, OTHER);
        }
        words[count] = (pm_byte_range){at, end};
    }
    return count;
}

#define SCANNER(name, scan, ...)                                                                   \
    static size_t name(const pm_unicode *unicode, pm_slice text, size_t at, pm_byte_range *words)  \
    {                                                                                              \
        return scan(unicode, text, at, words, __VA_ARGS__);                                        \
    }

SCANNER(scan_isolated, scan_punctuation, PM_ISOLATED)
SCANNER(scan_merged_with_previous, scan_punctuation, PM_MERGED_WITH_PREVIOUS)
SCANNER(scan_merged_with_next, scan_punctuation, PM_MERGED_WITH_NEXT)
SCANNER(scan_removed, scan_runs, by_punctuation, PUNCTUATION)
SCANNER(scan_contiguous, scan_runs, by_punctuation, NONE)

pm_scan_fn *pm_punctuation_scanner(pm_behavior behavior)
{
    switch (behavior) {
    case PM_REMOVED: return scan_removed;
    case PM_MERGED_WITH_PREVIOUS: return scan_merged_with_previous;
    case PM_MERGED_WITH_NEXT: return scan_merged_with_next;
    case PM_CONTIGUOUS: return scan_contiguous;
    default: return scan_isolated;
    }
}
