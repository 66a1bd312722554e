#include "text/steps/graphemes.h"

#include "text/unicode/properties.h"

enum { JOINER = 0x200D, FIRST_SYLLABLE = 0xAC00, SYLLABLES_PER_VOWEL = 28 };

/* Steps back over one character, and returns it. Before the text lies NUL, a control. */
static uint32_t step_back(pm_slice text, size_t *at)
{
    if (*at == 0)
        return 0;
    *at = pm_utf8_start(text, *at - 1);
    return pm_char_at(text.data + *at).code;
}

/* Whether a consonant precedes, and then marks with a linker among them. */
static bool continues_conjunct(pm_slice text, size_t at)
{
    for (bool is_linked = false;;) {
        const pm_grapheme_class before = pm_grapheme_class_of(step_back(text, &at));
        if (before != PM_GRAPHEME_EXTEND && before != PM_GRAPHEME_LINKER)
            return is_linked && before == PM_GRAPHEME_CONSONANT;
        is_linked |= before == PM_GRAPHEME_LINKER;
    }
}

/* Whether a pictograph precedes, then any marks, and then one joiner. */
static bool continues_emoji(pm_slice text, size_t at)
{
    if (step_back(text, &at) != JOINER)
        return false;
    for (uint32_t code; (code = step_back(text, &at)) != JOINER;) {
        const pm_grapheme_class before = pm_grapheme_class_of(code);
        if (before < PM_GRAPHEME_PLAIN_EXTEND || before > PM_GRAPHEME_LINKER)
            return before == PM_GRAPHEME_PICTOGRAPH;
    }
    return false;
}

bool pm_is_grapheme_boundary(pm_slice text, size_t at)
{
    if (at == 0 || at == text.size)
        return true;
    const uint32_t last = pm_char_at(text.data + pm_utf8_start(text, at - 1)).code;
    const uint32_t next = pm_char_at(text.data + at).code;
    if ((last | next) < 0x80)
        return last != '\r' || next != '\n';
    pm_grapheme_class before = pm_grapheme_class_of(last);
    const pm_grapheme_class after = pm_grapheme_class_of(next);
    if (before == PM_GRAPHEME_CONTROL || after == PM_GRAPHEME_CONTROL)
        return true;
    if (before == PM_GRAPHEME_PREPEND)
        return false;
    if (before == PM_GRAPHEME_SYLLABLE) /* It ends as its last jamo does. */
        before = (last - FIRST_SYLLABLE) % SYLLABLES_PER_VOWEL ? PM_GRAPHEME_TRAILING_JAMO
                                                               : PM_GRAPHEME_VOWEL_JAMO;
    switch (after) {
    case PM_GRAPHEME_SPACING_MARK:
    case PM_GRAPHEME_PLAIN_EXTEND:
    case PM_GRAPHEME_EXTEND:
    case PM_GRAPHEME_LINKER: return false;
    case PM_GRAPHEME_CONSONANT: return !continues_conjunct(text, at);
    case PM_GRAPHEME_PICTOGRAPH: return !continues_emoji(text, at);
    case PM_GRAPHEME_LEADING_JAMO:
    case PM_GRAPHEME_SYLLABLE: return before != PM_GRAPHEME_LEADING_JAMO;
    case PM_GRAPHEME_VOWEL_JAMO:
        return before != PM_GRAPHEME_LEADING_JAMO && before != PM_GRAPHEME_VOWEL_JAMO;
    case PM_GRAPHEME_TRAILING_JAMO:
        return before != PM_GRAPHEME_VOWEL_JAMO && before != PM_GRAPHEME_TRAILING_JAMO;
    default: return true;
    }
}
