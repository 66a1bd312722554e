/* Which script a letter or a line is in. The same mark is damage in one and spelling in another. */
#ifndef PM_TEXT_REPAIR_SCRIPT_H
#define PM_TEXT_REPAIR_SCRIPT_H

#include "base/utf8.h"

typedef enum pm_script {
    PM_NO_SCRIPT,
    PM_LATIN,
    PM_GREEK,
    PM_CYRILLIC,
    PM_HAN, /* With kana. */
    PM_OTHER_SCRIPT,
    PM_NUM_SCRIPTS
} pm_script;

/* Whether it is one of the three scripts whose letters pass for each other. */
static inline bool pm_is_alphabet(pm_script script)
{
    return script == PM_LATIN || script == PM_GREEK || script == PM_CYRILLIC;
}

static inline bool pm_is_ascii_letter(uint32_t code)
{
    return (code | 0x20) - 'a' <= 'z' - 'a';
}

/* It goes by Unicode's blocks, so a script's own marks count as its letters. */
static inline pm_script pm_script_of(uint32_t code)
{
    if (code < 0xC0)
        return pm_is_ascii_letter(code) ? PM_LATIN : PM_NO_SCRIPT;
    if (code < 0x370)
        return code < 0x2B0 && code != 0xD7 && code != 0xF7 ? PM_LATIN : PM_NO_SCRIPT;
    if (code < 0x530)
        return code < 0x400 ? PM_GREEK : PM_CYRILLIC;
    if (code < 0x1E00) /* Mongolian's vowel separator turns up anywhere, as an invisible mark. */
        return code == 0x180E ? PM_NO_SCRIPT : PM_OTHER_SCRIPT;
    if (code < 0x2000)
        return code < 0x1F00 ? PM_LATIN : PM_GREEK;
    if (code < 0xA000)
        return code < 0x3040 ? PM_NO_SCRIPT : PM_HAN;
    if (code < 0xD800 || (code >= 0xFB1D && code < 0xFE00) || (code >= 0xFE70 && code < 0xFEFD))
        return PM_OTHER_SCRIPT;
    return code >= 0x20000 && code < 0x40000 ? PM_HAN : PM_NO_SCRIPT;
}

/* The ASCII letter that a letter of another script looks like, or 0. */
uint32_t pm_latin_twin(uint32_t code);

/* The everyday Greek or Cyrillic letter that looks like an ASCII letter, or 0. */
uint32_t pm_twin_in(pm_script script, uint32_t latin);

/* The script that a line is written in. A letter that looks like a Latin one is no evidence. */
pm_script pm_script_of_line(pm_slice line);

#endif
