/* Characters that editors, browsers and mail programs put in, or put in place of ASCII. */
#include "text/repair/hidden_gaps.h"
#include "text/repair/script.h"
#include "text/repair/search.h"
#include "text/repair/steps.h"

typedef enum kind {
    ORDINARY,
    LINE_END,
    INVISIBLE,
    WORD_BREAK, /* Invisible, but it parts the words of Thai and its neighbours. */
    SHAPER,     /* Invisible, but it joins or orders the letters of some scripts, or joins emoji. */
    SELECTOR,   /* Invisible, but it picks a form of the sign before it. */
    ODD_SPACE,
    WIDE_SPACE,
    SINGLE_QUOTE,
    DOUBLE_QUOTE
} kind;

enum { SOFT_HYPHEN = 0xAD, KEYCAP = 0x20E3, FIRST_PICTURE = 0x2100, SHORT_WORD = 2 };

/* In ascending order. `may_be_odd` must pick the bytes of each. */
static const struct {
    uint32_t first, last;
    kind kind;
} ranges[] = {
    {'\r', '\r', LINE_END},         {0x85, 0x85, LINE_END},         {0xA0, 0xA0, ODD_SPACE},
    {0xAD, 0xAD, INVISIBLE},        {0x34F, 0x34F, SHAPER},         {0x180E, 0x180E, SHAPER},
    {0x2000, 0x200A, ODD_SPACE},    {0x200B, 0x200B, WORD_BREAK},   {0x200C, 0x200F, SHAPER},
    {0x2018, 0x201B, SINGLE_QUOTE}, {0x201C, 0x201F, DOUBLE_QUOTE}, {0x2028, 0x2029, LINE_END},
    {0x202A, 0x202E, SHAPER},       {0x202F, 0x202F, ODD_SPACE},    {0x205F, 0x205F, ODD_SPACE},
    {0x2060, 0x2064, INVISIBLE},    {0x2066, 0x2069, SHAPER},       {0x3000, 0x3000, WIDE_SPACE},
    {0xFE00, 0xFE0F, SELECTOR},     {0xFEFF, 0xFEFF, INVISIBLE},    {0xE0000, 0xE01EF, SELECTOR},
};

static pm_lanes may_be_odd(pm_lanes first, pm_lanes second, pm_lanes third)
{
    return (pm_lanes)((first == '\r') | (first == 0xC2) | (first == 0xF3) |
                      ((first == 0xCD) & (second == 0x8F)) | ((first == 0xE1) & (second == 0xA0)) |
                      ((first == 0xE2) & ((second | 1) == 0x81)) |
                      ((first == 0xE3) & (second == 0x80) & (third == 0x80)) |
                      ((first == 0xEF) & ((second | 3) == 0xBB)));
}

static kind kind_of(uint32_t code)
{
    for (size_t i = 0; i < PM_COUNT(ranges) && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return ranges[i].kind;
    return ORDINARY;
}

/* One character in its place. */
typedef struct place {
    pm_slice text, character;
    uint32_t before; /* The last character that was kept. */
    uint32_t after;
    const char *word_break; /* What stands for each in this text. NULL until it is asked for. */

    /* The latest line that was asked about. */
    pm_slice line;
    pm_script script;
    bool has_plain_space;
} place;

static pm_script line_script(place *at)
{
    if (at->character.data >= pm_slice_end(at->line)) {
        at->line = pm_line_around(at->text, at->character.data);
        at->script = pm_script_of_line(at->line);
        at->has_plain_space = memchr(at->line.data, ' ', at->line.size);
    }
    return at->script;
}

static const char *word_break(place *at)
{
    if (!at->word_break)
        at->word_break = pm_has_hidden_gaps(at->text) ? " " : "";
    return at->word_break;
}

static bool is_picture(uint32_t code)
{
    return code >= FIRST_PICTURE && pm_script_of(code) == PM_NO_SCRIPT;
}

/* Whether the word that lies in a direction, 1 or -1, from the byte at `edge` is short. */
static bool is_short_word(pm_slice line, ptrdiff_t edge, ptrdiff_t direction)
{
    size_t length = 0;
    for (ptrdiff_t at = edge; at >= 0 && at < (ptrdiff_t)line.size; at += direction) {
        if (pm_utf8_is_continuation(pm_bytes(line)[at]))
            continue;
        const uint32_t code = pm_char_at(line.data + at).code;
        if (code == ' ' || kind_of(code) == ODD_SPACE)
            break;
        if (++length > SHORT_WORD)
            return false;
    }
    return true;
}

/* Russian, for one, is set with a no-break space beside a dash, a number or a short word. */
static bool is_typeset_space(place *at)
{
    if (line_script(at) == PM_LATIN)
        return false;
    if (at->before < 0x80 && pm_is_digit((char)at->before))
        return true;
    const ptrdiff_t start = at->character.data - at->line.data;
    return at->has_plain_space &&
           (is_short_word(at->line, start - 1, -1) ||
            is_short_word(at->line, start + (ptrdiff_t)at->character.size, 1));
}

/* What should stand in the character's place, or NULL to keep it. */
static const char *replacement(place *at, uint32_t code)
{
    const pm_script before = pm_script_of(at->before), after = pm_script_of(at->after);
    switch (kind_of(code)) {
    case LINE_END: return code == '\r' && (at->after == '\n' || at->after == '\r') ? "" : "\n";
    case INVISIBLE: return "";
    case WORD_BREAK:
        return before == PM_OTHER_SCRIPT && after == PM_OTHER_SCRIPT ? NULL : word_break(at);
    case SHAPER:
        return before == PM_OTHER_SCRIPT || after == PM_OTHER_SCRIPT || is_picture(at->before) ||
                       line_script(at) == PM_OTHER_SCRIPT
                   ? NULL
                   : "";
    case SELECTOR:
        return (at->before < 0x80 && at->after != KEYCAP) || pm_is_alphabet(before) ? "" : NULL;
    case ODD_SPACE: return is_typeset_space(at) ? NULL : " ";
    case WIDE_SPACE: return line_script(at) == PM_LATIN ? " " : NULL;
    case SINGLE_QUOTE: return line_script(at) == PM_LATIN ? "'" : NULL;
    case DOUBLE_QUOTE: return line_script(at) == PM_LATIN ? "\"" : NULL;
    default: return NULL;
    }
}

static size_t line_end_size(pm_slice text)
{
    return pm_slice_starts(text, "\r\n") ? 2 : pm_slice_starts(text, "\n");
}

void pm_repair_characters(pm_editor *editor)
{
    const pm_slice text = editor->input;
    place here = {.text = text, .line = {text.data, 0}};
    const char *deleted_end = NULL;
    for (const char *at = text.data; (at = pm_search_text(text, at, may_be_odd));
         at = pm_slice_end(here.character)) {
        const pm_char found = pm_char_at(at);
        here.character = (pm_slice){at, found.size};
        here.before = at == deleted_end ? here.before : pm_code_before(text, at);
        here.after = pm_code_after(text, at + found.size);
        const char *content = replacement(&here, found.code);
        if (!content)
            continue;
        /* A soft hyphen at the end of a line is where a word was broken. */
        if (found.code == SOFT_HYPHEN)
            here.character.size +=
                line_end_size(pm_slice_between(at + found.size, pm_slice_end(text)));
        pm_editor_replace(editor, here.character, pm_slice_of(content));
        deleted_end = *content ? NULL : pm_slice_end(here.character);
    }
}
