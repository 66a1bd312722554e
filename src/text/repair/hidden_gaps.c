/* With no dictionary, the text is its own: what stands beside a gap is a word elsewhere in it. */
#include "text/repair/hidden_gaps.h"

#include "text/repair/script.h"
#include "text/repair/search.h"

#include <stdlib.h>

static const char zero_width_space[] = "\xE2\x80\x8B";

/* In bytes. The words that recur are short. */
enum { MARK_SIZE = sizeof zero_width_space - 1, LONGEST_WORD = 16 };

/* About half of all gaps show a known word, and a tenth of the places within words. */
enum { VOTE_FOR = 3, VOTE_AGAINST = -1, CLEAR_LEAD = 6, MOST_VOTERS = 24 };

static pm_slice word_before(pm_slice text, const char *end)
{
    const char *at = end;
    while (pm_is_alphabet(pm_script_of(pm_code_before(text, at))))
        at = text.data + pm_utf8_start(text, (size_t)(at - text.data) - 1);
    return pm_slice_between(at, end);
}

static pm_slice word_after(pm_slice text, const char *start)
{
    const char *at = start;
    while (pm_is_alphabet(pm_script_of(pm_code_after(text, at))))
        at += pm_char_at(at).size;
    return pm_slice_between(start, at);
}

/* Whether a word of the text, of two letters or more, stands between gaps at another place. */
static bool recurs(pm_slice text, pm_slice word, pm_slice gap)
{
    if (word.size == 0 || word.size == pm_char_at(word.data).size || word.size > LONGEST_WORD)
        return false;
    char spaced[LONGEST_WORD + 2 * MARK_SIZE + 1] = "";
    memcpy(spaced, gap.data, gap.size);
    memcpy(spaced + gap.size, word.data, word.size);
    memcpy(spaced + gap.size + word.size, gap.data, gap.size);
    return pm_slice_find(pm_slice_between(text.data, word.data), spaced) ||
           pm_slice_find(pm_slice_between(pm_slice_end(word), pm_slice_end(text)), spaced);
}

bool pm_has_hidden_gaps(pm_slice text)
{
    /* Where there is no space at all, a few known words are proof enough. */
    const bool has_space = memchr(text.data, ' ', text.size);
    const pm_slice gap = pm_slice_of(has_space ? " " : zero_width_space);
    const int vote_against = has_space ? VOTE_AGAINST : 0;
    pm_slice rest = text;
    int lead = 0;
    for (int n_voters = 0; n_voters < MOST_VOTERS && abs(lead) < CLEAR_LEAD; n_voters++) {
        const char *mark = pm_slice_find(rest, zero_width_space);
        if (!mark)
            break;
        rest = pm_slice_between(mark + MARK_SIZE, pm_slice_end(text));
        const uint32_t before = pm_code_before(text, mark), after = pm_code_after(text, rest.data);
        if (before == ' ' || after == ' ')
            return false;
        const bool is_gap = before > ' ' && after > ' ' &&
                            (recurs(text, word_before(text, mark), gap) ||
                             recurs(text, word_after(text, rest.data), gap));
        lead += is_gap ? VOTE_FOR : vote_against;
    }
    return lead > 0;
}
