#include "base/utf8.h"

size_t pm_utf8_read(pm_slice text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data;
    if (text.size == 0)
        return 0;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;

    const size_t length = *code >= 0xF0 ? 4 : *code >= 0xE0 ? 3 : 2;
    if (*code < 0xC0 || *code >= 0xF8 || length > text.size)
        return 0;
    *code &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3F);
    }
    const bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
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

size_t pm_utf8_valid_prefix(pm_slice text)
{
    size_t at = 0;
    while (at < text.size) {
        uint64_t words[2];
        if ((unsigned char)text.data[at] < 0x80 && text.size - at >= sizeof words) {
            memcpy(words, text.data + at, sizeof words);
            if (((words[0] | words[1]) & 0x8080808080808080U) == 0) {
                at += sizeof words;
                continue;
            }
        }
        uint32_t code;
        const size_t length = pm_utf8_read(pm_slice_after(text, at), &code);
        if (length == 0)
            break;
        at += length;
    }
    return at;
}

static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void write_escaped(pm_buffer *out, pm_slice text, bool in_quotes)
{
    const char *plain = text.data;
    while (text.size > 0) {
        uint32_t code = (unsigned char)text.data[0];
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
