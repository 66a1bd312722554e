#include "base/utf8.h"

size_t pm_skip_ascii(pm_slice text, size_t at)
{
    for (; at + 8 <= text.size; at += 8) {
        const uint64_t high_bits = pm_load_little_endian(text.data + at) & 0x8080808080808080u;
        if (high_bits)
            return at + (size_t)__builtin_ctzll(high_bits) / 8;
    }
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

size_t pm_utf8_valid_prefix(pm_slice text)
{
    size_t at = 0;
    while (at < text.size) {
        if (pm_bytes(text)[at] < 0x80) {
            at = pm_skip_ascii(text, at);
            continue;
        }
        const size_t size = sequence_size(pm_bytes(text) + at, text.size - at);
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

size_t pm_utf8_read(pm_slice text, uint32_t *code)
{
    if (text.size == 0 || (pm_bytes(text)[0] >= 0x80 && !sequence_size(pm_bytes(text), text.size)))
        return 0;
    const pm_char first = pm_char_at(text.data);
    *code = first.code;
    return first.size;
}

size_t pm_utf8_write(char *out, uint32_t code)
{
    static const uint32_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    const size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(lead[length] | code);
    return length;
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
