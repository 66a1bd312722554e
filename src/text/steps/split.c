#include "text/steps/split.h"
#include "base/error.h"

pm_status pm_split_compile(pm_split *split, pm_slice source, bool is_literal, pm_error *error)
{
    const pm_scanner *scanner = is_literal ? NULL : pm_scanner_of(source);
    const bool keeps_only_matches = split->behavior == PM_REMOVED && split->invert;
    if (scanner && (split->behavior == PM_ISOLATED ||
                    (keeps_only_matches && scanner->reach == PM_MATCHES_ALL)))
        split->scan = scanner->scan;
    return split->scan ? PM_OK : pm_pattern_compile(source, is_literal, &split->pattern, error);
}

pm_status pm_splitter_start(pm_splitter *splitter, const pm_split *split, const pm_unicode *unicode,
                            pm_slice text, pm_error *error)
{
    splitter->split = split;
    splitter->unicode = unicode;
    splitter->text = text;
    splitter->at = 0;
    if (!split->pattern)
        return PM_OK;
    PM_TRY(pm_matcher_start(&splitter->matcher, split->pattern, unicode, text, error));
    return pm_matcher_next(&splitter->matcher, &splitter->match, error);
}

/* Goes a byte at a time and writes at each, since no branch here could be predicted. */
static size_t cut_outside_merge_seams(const pm_byte_pairs *merge_seams, pm_slice text, size_t at,
                                      pm_byte_range *words)
{
    /* By a byte's high half: how far off its character's last byte is, if it is the first. */
    static const uint8_t to_last[16] = {[0xC] = 1, [0xD] = 1, [0xE] = 2, [0xF] = 3};
    size_t count = 0;
    for (size_t end = at + 1; end < text.size && count < PM_WORD_BATCH; end++) {
        const uint8_t *byte = pm_bytes(text) + end;
        words[count].end = end;
        const bool starts_character = !pm_utf8_is_continuation(*byte);
        const bool is_free = !pm_byte_pairs_have(merge_seams, byte[-1], byte[to_last[*byte >> 4]]);
        count += starts_character & is_free;
    }
    if (count < PM_WORD_BATCH)
        words[count++].end = text.size;
    for (size_t i = 0; i < count; at = words[i++].end)
        words[i].start = at;
    return count;
}

/* A pattern divides the text into segments: its matches, and the gaps between them. */
static bool at_delimiter(const pm_splitter *splitter)
{
    return (splitter->at == splitter->match.start) != splitter->split->invert;
}

static pm_status skip_segment(pm_splitter *splitter, pm_error *error)
{
    if (splitter->at < splitter->match.start) {
        splitter->at = splitter->match.start;
        return PM_OK;
    }
    splitter->at = splitter->match.end;
    return pm_matcher_next(&splitter->matcher, &splitter->match, error);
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

static pm_status cut_by_pattern(pm_splitter *splitter, pm_byte_range *words, size_t *count,
                                pm_error *error)
{
    const pm_behavior behavior = splitter->split->behavior;
    for (*count = 0; *count < PM_WORD_BATCH && splitter->at < splitter->text.size;) {
        const size_t start = splitter->at;
        bool is_delimiter;
        do {
            is_delimiter = at_delimiter(splitter);
            PM_TRY(skip_segment(splitter, error));
        } while (splitter->at < splitter->text.size &&
                 segments_join(behavior, is_delimiter, at_delimiter(splitter)));
        if (start < splitter->at && (behavior != PM_REMOVED || !is_delimiter))
            words[(*count)++] = (pm_byte_range){start, splitter->at};
    }
    return PM_OK;
}

pm_status pm_splitter_next(pm_splitter *splitter, pm_byte_range words[PM_WORD_BATCH], size_t *count,
                           pm_error *error)
{
    const pm_split *split = splitter->split;
    if (split->pattern)
        return cut_by_pattern(splitter, words, count, error);
    *count = split->scan
                 ? split->scan(splitter->unicode, splitter->text, splitter->at, words)
                 : cut_outside_merge_seams(split->merge_seams, splitter->text, splitter->at, words);
    splitter->at = *count ? words[*count - 1].end : splitter->text.size;
    return PM_OK;
}

void pm_splitter_release(pm_splitter *splitter)
{
    pm_matcher_release(&splitter->matcher);
}
