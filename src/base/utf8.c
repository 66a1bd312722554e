#include "base/utf8.h"

#include "base/byte_lanes.h"

enum { BLOCK = sizeof(pm_lanes), LOOK_BACK = 3 };

size_t pm_skip_ascii(pm_slice text, size_t at)
{
    for (; at + 4 * BLOCK <= text.size; at += 4 * BLOCK) {
        const char *c = text.data + at;
        if (pm_lane_bits(pm_load_lanes(c) | pm_load_lanes(c + BLOCK) |
                         pm_load_lanes(c + 2 * BLOCK) | pm_load_lanes(c + 3 * BLOCK)))
            break;
    }
    for (; at + BLOCK <= text.size; at += BLOCK) {
        const uint64_t high_bits = pm_lane_bits(pm_load_lanes(text.data + at));
        if (high_bits)
            return at + (size_t)__builtin_ctzll(high_bits);
    }
    if (text.size >= BLOCK && !pm_lane_bits(pm_load_lanes(pm_slice_end(text) - BLOCK)))
        return text.size;
    while (at < text.size && pm_bytes(text)[at] < 0x80)
        at++;
    return at;
}

/* The size of the valid sequence of several bytes at `at`, or 0. */
static inline size_t sequence_size(const uint8_t *at, size_t room)
{
    if (at[0] < 0xC2 || room < 2 || !pm_utf8_is_continuation(at[1]))
        return 0;
    if (at[0] < 0xE0)
        return 2;
    if (room < 3 || !pm_utf8_is_continuation(at[2]))
        return 0;
    if (at[0] < 0xF0) {
        const uint32_t code = pm_char_at(at).code;
        return code >= 0x800 && (code < 0xD800 || code > 0xDFFF) ? 3 : 0;
    }
    if (at[0] > 0xF4 || room < 4 || !pm_utf8_is_continuation(at[3]))
        return 0;
    const uint32_t code = pm_char_at(at).code;
    return code >= 0x10000 && code <= 0x10FFFF ? 4 : 0;
}

/* Passes over valid characters, as long as they start before `stop`. */
static size_t skip_characters(pm_slice text, size_t at, size_t stop)
{
    for (size_t size = 1; size > 0 && at < stop; at += size)
        size = pm_bytes(text)[at] < 0x80 ? 1 : sequence_size(pm_bytes(text) + at, text.size - at);
    return at;
}

/* Whether each byte of a block may follow the three before it. */
static bool is_sound_block(const char *block)
{
    const pm_lanes c = pm_load_lanes(block), third_last = pm_load_lanes(block - 3);
    if (!pm_lane_bits(c | third_last))
        return true;
    const pm_lanes last = pm_load_lanes(block - 1), second_last = pm_load_lanes(block - 2);
    const pm_lanes must_continue =
        (pm_lanes)((last >= 0xC0) | (second_last >= 0xE0) | (third_last >= 0xF0));
    const pm_lanes misplaced = must_continue ^ (pm_lanes)((c & 0xC0) == 0x80);
    const pm_lanes overlong = (pm_lanes)(((c & 0xFE) == 0xC0) | ((last == 0xE0) & (c < 0xA0)) |
                                         ((last == 0xF0) & (c < 0x90)));
    const pm_lanes no_character =
        (pm_lanes)(((last == 0xED) & (c >= 0xA0)) | ((last == 0xF4) & (c >= 0x90)) | (c >= 0xF5));
    return !pm_lane_bits(misplaced | overlong | no_character);
}

size_t pm_utf8_valid_prefix(pm_slice text)
{
    size_t at = skip_characters(text, pm_skip_ascii(text, 0), PM_MIN(text.size, LOOK_BACK));
    if (at < LOOK_BACK || at == text.size)
        return at;
    while (at + BLOCK <= text.size && is_sound_block(text.data + at))
        at += BLOCK;
    return skip_characters(text, pm_utf8_start(text, at - 1), text.size);
}

size_t pm_utf8_read(pm_slice text, uint32_t *code)
{
    if (text.size == 0 || (pm_bytes(text)[0] >= 0x80 && !sequence_size(pm_bytes(text), text.size)))
        return 0;
    const pm_char first = pm_char_at(text.data);
    *code = first.code;
    return first.size;
}

static bool steers_terminal(uint32_t code)
{
    return code < 0xA0 ? code < 0x20 || code >= 0x7F
                       : (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

static void write_escaped(pm_buffer *out, pm_slice text, bool in_quotes)
{
    const char *plain = text.data;
    while (text.size > 0) {
        uint32_t code = (unsigned char)text.data[0];
        if (code > '"' && code < 0x7F && code != '\\') {
            text = pm_slice_after(text, 1);
            continue;
        }
        const size_t length = code < 0x80 ? 1 : pm_utf8_read(text, &code);
        const bool special = in_quotes && (code == '"' || code == '\\');
        if (length > 0 && !special && !steers_terminal(code)) {
            text = pm_slice_after(text, length);
            continue;
        }
        pm_buffer_append(out, plain, (size_t)(text.data - plain));
        if (length == 0)
            pm_buffer_puts(out, "\xEF\xBF\xBD");
        else if (special)
            pm_buffer_puts(out, code == '"' ? "\\\"" : "\\\\");
        else
            pm_buffer_printf(out, "\\u%04x", (unsigned)code);
        text = pm_slice_after(text, length > 0 ? length : 1);
        plain = text.data;
    }
    pm_buffer_append(out, plain, (size_t)(text.data - plain));
}

void pm_write_json_string(pm_buffer *out, pm_slice text)
{
    pm_buffer_puts(out, "\"");
    write_escaped(out, text, true);
    pm_buffer_puts(out, "\"");
}

void pm_write_printable(pm_buffer *out, pm_slice text)
{
    write_escaped(out, text, false);
}
