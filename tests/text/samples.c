#include "samples.h"

#include "base/utf8.h"
#include "text/models/vocabulary.h"
#include "text/unicode/byte_level.h"

char *requote(const char *json)
{
    char *copy = strdup(json);
    cr_assert_not_null(copy);
    for (char *at = strchr(copy, '`'); at; at = strchr(at, '`'))
        *at = '"';
    return copy;
}

char *byte_tokenizer_json(const char *sections, int shift)
{
    char json[8192];
    int size = sprintf(json, "{%s`model`:{`vocab`:{", sections);
    for (int byte = 0; byte < 256; byte++) {
        char spelled[4];
        pm_byte_level_spell((uint8_t)byte, spelled);
        const unsigned code = pm_char_at(spelled).code;
        size += sprintf(json + size, "`\\u%04x`:%d,", code, byte + shift);
    }
    sprintf(json + size, "`aa`:%d,`aaaa`:%d},`merges`:[`a a`,`aa aa`]}}", 256 + shift, 257 + shift);
    return requote(json);
}

pm_tokenizer *tokenizer_from(char *json)
{
    pm_tokenizer *tokenizer;
    MUST(pm_tokenizer_parse(json, strlen(json), &tokenizer, &error));
    free(json);
    return tokenizer;
}
