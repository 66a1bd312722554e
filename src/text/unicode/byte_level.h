/* Byte-level vocabularies spell each byte as one printable character. */
#ifndef PM_TEXT_UNICODE_BYTE_LEVEL_H
#define PM_TEXT_UNICODE_BYTE_LEVEL_H

#include "base/portable.h"

/* Writes the character for `byte` as UTF-8, and returns its size: 1 or 2. */
size_t pm_byte_level_spell(uint8_t byte, char *out);

/* The byte that a character stands for, or -1. */
int pm_byte_level_byte(uint32_t code);

#endif
