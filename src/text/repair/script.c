#include "text/repair/script.h"

/* Greek from 0x391, Cyrillic from 0x405, and Armenian from 0x566. */
/* clang-format off */
static const uint8_t latin_twins[] = {
    [0x391] = 'A', [0x392] = 'B', [0x395] = 'E', [0x396] = 'Z', [0x397] = 'H', [0x399] = 'I',
    [0x39A] = 'K', [0x39C] = 'M', [0x39D] = 'N', [0x39F] = 'O', [0x3A1] = 'P', [0x3A4] = 'T',
    [0x3A5] = 'Y', [0x3A7] = 'X', [0x3B1] = 'a', [0x3B9] = 'i', [0x3BA] = 'k', [0x3BD] = 'v',
    [0x3BF] = 'o', [0x3C1] = 'p', [0x3C5] = 'u', [0x3F2] = 'c', [0x3F3] = 'j', [0x3F9] = 'C',
    [0x405] = 'S', [0x406] = 'I', [0x408] = 'J', [0x410] = 'A', [0x412] = 'B', [0x415] = 'E',
    [0x41A] = 'K', [0x41C] = 'M', [0x41D] = 'H', [0x41E] = 'O', [0x420] = 'P', [0x421] = 'C',
    [0x422] = 'T', [0x423] = 'Y', [0x425] = 'X', [0x430] = 'a', [0x435] = 'e', [0x43A] = 'k',
    [0x43E] = 'o', [0x440] = 'p', [0x441] = 'c', [0x443] = 'y', [0x445] = 'x', [0x455] = 's',
    [0x456] = 'i', [0x458] = 'j', [0x474] = 'V', [0x475] = 'v', [0x4AE] = 'Y', [0x4AF] = 'y',
    [0x4BB] = 'h', [0x4C0] = 'I', [0x4CF] = 'l', [0x501] = 'd', [0x50C] = 'G', [0x51A] = 'Q',
    [0x51B] = 'q', [0x51C] = 'W', [0x51D] = 'w', [0x566] = 'q', [0x570] = 'h', [0x578] = 'n',
    [0x57D] = 'u', [0x581] = 'g', [0x585] = 'o',
};
/* clang-format on */

uint32_t pm_latin_twin(uint32_t code)
{
    return code < PM_COUNT(latin_twins) ? latin_twins[code] : 0;
}

uint32_t pm_twin_in(pm_script script, uint32_t latin)
{
    /* From capital alpha to omega, and from capital A to ya. */
    const uint32_t first = script == PM_GREEK ? 0x391 : 0x410,
                   last = script == PM_GREEK ? 0x3C9 : 0x44F;
    const uint8_t *found = memchr(latin_twins + first, (int)latin, last + 1 - first);
    return found ? (uint32_t)(found - latin_twins) : 0;
}

pm_script pm_script_of_line(pm_slice line)
{
    /* Text in any script has names and code in Latin letters, so those count for least. */
    static const size_t weights[PM_NUM_SCRIPTS] = {
        [PM_LATIN] = 1, [PM_GREEK] = 4, [PM_CYRILLIC] = 4, [PM_HAN] = 16, [PM_OTHER_SCRIPT] = 8};
    size_t votes[PM_NUM_SCRIPTS] = {0};
    size_t n_ascii_letters = 0;
    for (size_t at = 0; at < line.size;) {
        if (pm_bytes(line)[at] < 0x80) {
            n_ascii_letters += pm_is_ascii_letter(pm_bytes(line)[at++]);
            continue;
        }
        const pm_char c = pm_char_at(line.data + at);
        const pm_script script = pm_latin_twin(c.code) ? PM_NO_SCRIPT : pm_script_of(c.code);
        votes[script] += weights[script];
        at += c.size;
    }
    votes[PM_LATIN] += n_ascii_letters * weights[PM_LATIN];
    pm_script best = PM_NO_SCRIPT;
    for (pm_script script = PM_LATIN; script < PM_NUM_SCRIPTS; script++)
        best = votes[script] > votes[best] ? script : best;
    return best;
}
