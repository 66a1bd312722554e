#include "text/steps/split.h"

#include "text/steps/ascii.h"

pm_status pm_split_compile(pm_split *split, pm_slice source, bool is_literal, pm_error *error)
{
    const bool drops_gaps = split->behavior == PM_REMOVED && split->invert;
    if (!is_literal && (split->behavior == PM_ISOLATED || drops_gaps))
        split->scan = pm_scanner_of(source, drops_gaps);
    return split->scan ? PM_OK : pm_pattern_compile(source, is_literal, &split->pattern, error);
}

bool pm_split_makes_words(const pm_split *split)
{
    for (const pm_scanner *scanner = pm_scanners; scanner->pattern; scanner++)
        if (split->scan == scanner->scan)
            return true;
    return split->pattern && pm_pattern_is_prefixed_run(split->pattern);
}

pm_status pm_splitter_start(pm_splitter *splitter, const pm_split *split, const pm_unicode *unicode,
                            pm_slice text, pm_error *error)
{
    splitter->split = split;
    splitter->unicode = unicode;
    splitter->text = text;
    splitter->at = splitter->n_passed = 0;
    return split->pattern
               ? pm_matcher_find(&splitter->matcher, split->pattern, unicode, text, error)
               : PM_OK;
}

/*
 * The characters in a block that are worth trying a cut before. Every cut is optional, and one
 * before a letter of an alphabet is seldom allowed, unless it follows a sign or a digit.
 */
static uint64_t places_to_cut(const uint8_t *block)
{
    const pm_ascii_masks m = pm_ascii_classify(block);
    const uint64_t letters = m.letters | pm_bytes_between(block, 0xC3, 0xDF);
    const uint64_t continuations = pm_bytes_between(block, 0x80, 0xBF);
    return ~(continuations | (letters & ((m.letters | m.blanks | continuations) << 1)));
}

static size_t cut_outside_merge_seams(const pm_byte_pairs *merge_seams, pm_slice text, size_t at,
                                      pm_byte_range *words)
{
    /* From a character's first byte to its last, by the high four bits of the first. */
    static const uint8_t to_last[16] = {[0xC] = 1, [0xD] = 1, [0xE] = 2, [0xF] = 3};
    size_t count = 0, origin = at + 1;
    words[0].start = at;
    for (; origin < text.size && count + PM_ASCII_BLOCK < PM_WORD_BATCH; origin += PM_ASCII_BLOCK) {
        uint8_t padded[PM_ASCII_BLOCK];
        uint64_t places = places_to_cut(pm_block_at(text, origin, padded));
        /* Writes at each place, since a branch here could not be predicted. */
        for (places &= ~pm_past_end(text, origin); places; places &= places - 1) {
            const size_t end = origin + (size_t)__builtin_ctzll(places);
            const uint8_t *byte = pm_bytes(text) + end;
            words[count].end = words[count + 1].start = end;
            count += !pm_byte_pairs_have(merge_seams, byte[-1], byte[to_last[*byte >> 4]]);
        }
    }
    if (origin >= text.size)
        words[count++].end = text.size;
    return count;
}

/* The first match that has not been passed, or else the end of the text. */
static pm_byte_range next_match(const pm_splitter *splitter)
{
    return splitter->n_passed < splitter->matcher.matches.count
               ? splitter->matcher.matches.items[splitter->n_passed]
               : (pm_byte_range){splitter->text.size, splitter->text.size};
}

/* A pattern divides the text into segments: its matches, and the gaps between them. */
static bool at_delimiter(const pm_splitter *splitter)
{
    return (splitter->at == next_match(splitter).start) != splitter->split->invert;
}

static void skip_segment(pm_splitter *splitter)
{
    const pm_byte_range match = next_match(splitter);
    const bool is_match = splitter->at == match.start;
    splitter->n_passed += is_match;
    splitter->at = is_match ? match.end : match.start;
}

static bool segments_join(pm_behavior behavior, bool left_is_delimiter, bool right_is_delimiter)
{
    switch (behavior) {
    case PM_MERGED_WITH_PREVIOUS: return !left_is_delimiter && right_is_delimiter;
    case PM_MERGED_WITH_NEXT: return left_is_delimiter && !right_is_delimiter;
    case PM_CONTIGUOUS: return left_is_delimiter == right_is_delimiter;
    default: return false;
    }
}

static size_t cut_by_pattern(pm_splitter *splitter, pm_byte_range *words)
{
    const pm_behavior behavior = splitter->split->behavior;
    size_t count = 0;
    while (count < PM_WORD_BATCH && splitter->at < splitter->text.size) {
        const size_t start = splitter->at;
        bool is_delimiter;
        do {
            is_delimiter = at_delimiter(splitter);
            skip_segment(splitter);
        } while (splitter->at < splitter->text.size &&
                 segments_join(behavior, is_delimiter, at_delimiter(splitter)));
        if (start < splitter->at && (behavior != PM_REMOVED || !is_delimiter))
            words[count++] = (pm_byte_range){start, splitter->at};
    }
    return count;
}

size_t pm_splitter_next(pm_splitter *splitter, pm_byte_range words[PM_WORD_BATCH])
{
    const pm_split *split = splitter->split;
    if (split->pattern)
        return cut_by_pattern(splitter, words);
    const size_t count =
        split->scan
            ? split->scan(splitter->unicode, splitter->text, splitter->at, words)
            : cut_outside_merge_seams(split->merge_seams, splitter->text, splitter->at, words);
    splitter->at = count ? words[count - 1].end : splitter->text.size;
    return count;
}

void pm_splitter_release(pm_splitter *splitter)
{
    pm_matcher_release(&splitter->matcher);
}
