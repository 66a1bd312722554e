#include "text/unicode/byte_level.h"

#include "base/utf8.h"

/* Printable bytes stand for themselves. The other three runs take U+0100 and up, in order. */
enum { FOR_00_TO_20 = 0x100, FOR_7F_TO_A0 = 0x121, FOR_AD = 0x143 };

static uint32_t byte_level_code(uint8_t byte)
{
    if (byte <= 0x20)
        return FOR_00_TO_20 + (uint32_t)byte;
    if (byte >= 0x7F && byte <= 0xA0)
        return FOR_7F_TO_A0 + byte - 0x7Fu;
    return byte == 0xAD ? FOR_AD : byte;
}

size_t pm_byte_level_spell(uint8_t byte, char *out)
{
    return pm_utf8_write(out, byte_level_code(byte));
}

int pm_byte_level_byte(uint32_t code)
{
    if (code < FOR_00_TO_20)
        return byte_level_code((uint8_t)code) == code ? (int)code : -1;
    if (code < FOR_7F_TO_A0)
        return (int)code - FOR_00_TO_20;
    if (code < FOR_AD)
        return (int)code - FOR_7F_TO_A0 + 0x7F;
    return code == FOR_AD ? 0xAD : -1;
}
