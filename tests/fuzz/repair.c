/* An input is a text. Its repair must be UTF-8, lose no word, and trace back in order. */
#include "base/utf8.h"
#include "fuzz.h"
#include "text/repair/script.h"
#include "text/repair/steps.h"

#include <philomark/text.h>

/* A letter or digit as it looks, or 0 for anything else. */
static uint32_t look_of(uint32_t code)
{
    if (pm_latin_twin(code))
        return pm_latin_twin(code);
    const bool is_digit = code >= '0' && code <= '9';
    return is_digit || pm_script_of(code) != PM_NO_SCRIPT ? code : 0;
}

static void require_no_letter(pm_slice text, size_t start, size_t end)
{
    for (size_t at = start; at < end; at += pm_char_at(text.data + at).size)
        REQUIRE(!look_of(pm_char_at(text.data + at).code));
}

/* Each character must come from one of the text that looks the same, and no letter from none. */
static void check_trace(pm_repairer *repairer, pm_slice text, pm_slice repaired)
{
    pm_byte_range *ranges = calloc(repaired.size + 1, sizeof *ranges);
    uint32_t *looks = calloc(repaired.size + 1, sizeof *looks);
    REQUIRE(ranges && looks);
    size_t count = 0, done = 0;
    for (size_t at = 0; at < repaired.size; at = ranges[count++].end) {
        const pm_char c = pm_char_at(repaired.data + at);
        ranges[count] = (pm_byte_range){at, at + c.size};
        looks[count] = look_of(c.code);
    }
    REQUIRE(pm_repairer_trace(repairer, text.data, text.size, ranges, count, NULL) == PM_OK);
    for (size_t i = 0; i < count; done = ranges[i++].end) {
        const pm_byte_range from = ranges[i];
        REQUIRE(done <= from.start && from.start < from.end && from.end <= text.size);
        const pm_slice source = pm_slice_part(text, from.start, from.end);
        REQUIRE(pm_utf8_valid_prefix(source) == source.size);
        const pm_char first = pm_char_at(source.data);
        REQUIRE(look_of(first.code) == looks[i]);
        require_no_letter(text, done, from.start);
        require_no_letter(text, from.start + first.size, from.end);
    }
    require_no_letter(text, done, text.size);
    free(ranges);
    free(looks);
}

/* The repairer skips the steps that it sees no sign for. The reference runs them all. */
static void check_against_every_step(pm_slice text, pm_slice repaired)
{
    void (*const steps[])(pm_editor *) = {pm_repair_characters, pm_repair_reply_marks,
                                          pm_repair_hard_wraps, pm_repair_doubled_spaces,
                                          pm_repair_look_alikes};
    pm_editor editors[PM_COUNT(steps)] = {0};
    for (size_t i = 0; i < PM_COUNT(steps); i++) {
        pm_editor_start(&editors[i], text);
        steps[i](&editors[i]);
        REQUIRE(pm_editor_finish(&editors[i], &text));
    }
    REQUIRE(pm_slice_equal(text, repaired));
    for (size_t i = 0; i < PM_COUNT(steps); i++)
        pm_editor_release(&editors[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pm_slice text = {(const char *)data, size}, repaired;
    pm_repairer *repairer;
    REQUIRE(pm_repairer_create(&repairer, NULL) == PM_OK);
    text.size = pm_utf8_valid_prefix(text);
    REQUIRE(text.size == size || pm_repairer_repair(repairer, text.data, size, &repaired.data,
                                                    &repaired.size, NULL) == PM_ERR_FORMAT);
    REQUIRE(pm_repairer_repair(repairer, text.data, text.size, &repaired.data, &repaired.size,
                               NULL) == PM_OK);
    REQUIRE(pm_utf8_valid_prefix(repaired) == repaired.size);

    /* A text that is scored twice pays for it, so a copy must differ. */
    REQUIRE((repaired.data == text.data) == pm_slice_equal(repaired, text));
    check_against_every_step(text, repaired);
    check_trace(repairer, text, repaired);
    pm_repairer_destroy(repairer);
    return 0;
}
