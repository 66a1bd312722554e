/* The repairer's calls. tests/python/test_py_repair.py has the rules' cases. */
#include "samples.h"

#include "base/utf8.h"
#include "text/repair/script.h"
#include "text/unicode/properties.h"

static pm_repairer *repairer;

static void set_up(void)
{
    MUST(pm_repairer_create(&repairer, &error));
}

static void tear_down(void)
{
    pm_repairer_destroy(repairer);
}

TestSuite(repair, .init = set_up, .fini = tear_down);

static pm_slice repair(pm_slice text)
{
    pm_slice repaired;
    MUST(
        pm_repairer_repair(repairer, text.data, text.size, &repaired.data, &repaired.size, &error));
    return repaired;
}

Test(repair, gives_back_a_sound_text_itself)
{
    const pm_slice text = pm_slice_of("It's \"fine\".\n\n- a list\n  - within it\n");
    cr_assert_eq(repair(text).data, text.data);
    cr_assert_eq(repair(text).size, text.size);
    cr_assert_null(repair((pm_slice){0}).data);
}

Test(repair, may_leave_nothing)
{
    const pm_slice repaired = repair(pm_slice_of("\u200b\ufeff"));
    cr_assert(repaired.data && repaired.size == 0);
}

/* What stands for a character between two Latin letters, by a plain list. NULL if it stays. */
static const char *expected_for(uint32_t code, char twin[2])
{
    const uint32_t category = pm_unicode_search(code) & PM_CATEGORY_BITS;
    if (code == '\r' || code == 0x85 || category == PM_ZL || category == PM_ZP)
        return "\n";
    if (category == PM_ZS && code != ' ' && code != 0x1680)
        return " ";
    if (code >= 0x2018 && code <= 0x201F)
        return code < 0x201C ? "'" : "\"";
    if (code == 0xAD || code == 0x34F || code == 0x180E || code == 0xFEFF ||
        (category == PM_CF && code >= 0x2000 && code <= 0x2069) ||
        (code >= 0xFE00 && code <= 0xFE0F) || (code >= 0xE0000 && code <= 0xE01EF))
        return "";
    twin[0] = (char)pm_latin_twin(code);
    return twin[0] ? twin : NULL;
}

/* The search goes 16 bytes at a time, and has its own way with a text's last bytes. */
Test(repair, finds_each_character_at_each_place)
{
    static const char letters[] = "thequickbrownfoxjumpsoverthelazydog";
    size_t n_changed = 0;
    for (uint32_t code = 1; code <= 0x10FFFF; code = code == 0xD7FF ? 0xE000 : code + 1) {
        char character[5] = "", twin[2] = "", text[128], wanted[128];
        pm_utf8_write(character, code);
        const char *content = expected_for(code, twin);
        n_changed += content != NULL;
        for (int before = content ? 35 : 1; before > 0; before--) {
            const int after = (before * 7) % 19 + 1;
            sprintf(text, "%.*s%s%.*s", before, letters, character, after, letters);
            sprintf(wanted, "%.*s%s%.*s", before, letters, content ? content : character, after,
                    letters);
            if (!pm_slice_is(repair(pm_slice_of(text)), wanted))
                cr_assert_fail("U+%04X after %d letters", code, before);
        }
    }
    cr_assert_gt(n_changed, 600);
}

Test(repair, traces_ranges_through_every_step)
{
    const char *text = "> It\u2019s\u200b  d\u043ene.\r\n> Go";
    cr_assert(pm_slice_is(repair(pm_slice_of(text)), "It's done.\nGo"));
    pm_byte_range ranges[] = {{0, 4}, {5, 9}, {6, 7}, {11, 13}, {0, 13}};
    const char *const wanted[] = {"It\u2019s", "d\u043ene", "\u043e", "Go", text + 2};
    MUST(pm_repairer_trace(repairer, text, strlen(text), ranges, PM_COUNT(ranges), &error));
    for (size_t i = 0; i < PM_COUNT(ranges); i++)
        cr_expect(pm_slice_is(pm_slice_part(pm_slice_of(text), ranges[i].start, ranges[i].end),
                              wanted[i]),
                  "range %zu", i);
}

Test(repair, refuses_what_it_cannot_use)
{
    pm_slice out;
    MUST_REFUSE(pm_repairer_repair(repairer, "ab\xE2\x80", 4, &out.data, &out.size, &error),
                PM_ERR_FORMAT, "UTF-8 at byte 2");
    MUST_REFUSE(pm_repairer_repair(repairer, NULL, 1, &out.data, &out.size, &error),
                PM_ERR_ARGUMENT, "NULL");
    MUST_REFUSE(pm_repairer_repair(NULL, "", 0, &out.data, &out.size, &error), PM_ERR_ARGUMENT,
                "NULL");
    MUST_REFUSE(pm_repairer_trace(repairer, "a\r\n", 3, &(pm_byte_range){0, 3}, 1, &error),
                PM_ERR_ARGUMENT, "range 0");
    MUST_REFUSE(pm_repairer_trace(repairer, "abc", 3, &(pm_byte_range){2, 1}, 1, &error),
                PM_ERR_ARGUMENT, "range 0");
}
