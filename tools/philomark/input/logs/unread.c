#include "input/logs/unread.h"

#include "base/utf8.h"

enum { MIN_PROSE_SPACES = 4 };

/* Text in a script without spaces counts too. */
static bool is_prose(pm_slice string)
{
    return string.size >= PM_MIN_PROSE_BYTES + 2 &&
           (pm_slice_count(string, ' ') >= MIN_PROSE_SPACES ||
            pm_skip_ascii(string, 0) < string.size ||
            pm_slice_count(string, '\\') >= MIN_PROSE_SPACES);
}

bool pm_holds_prose(pm_slice value)
{
    for (pm_slice string; pm_json_take_string(&value, &string);)
        if (is_prose(string))
            return true;
    return false;
}

static bool has_any(pm_slice text, const char *const *words)
{
    while (*words && !pm_slice_find(text, *words))
        words++;
    return *words != NULL;
}

static bool is_reply_in_a_string(pm_slice string)
{
    static const char *const openings[] = {"\"data:", "\"event:", "\"{\\\"", "\"{'", "\"[{"};
    static const char *const names[] = {"choices\\\"", "choices'", "candidates\\\"",
                                        "role\\\"",    "role'",    NULL};
    for (size_t i = 0; i < PM_COUNT(openings); i++)
        if (pm_slice_starts(string, openings[i]))
            return has_any(string, names);
    return false;
}

bool pm_holds_reply(pm_slice value)
{
    static const char *const words[] = {"\"assistant\"",    "\"gpt\"",        "\"finish_reason\"",
                                        "\"finishReason\"", "\"candidates\"", NULL};
    if (pm_json_is(value, '"'))
        return is_reply_in_a_string(value);
    return (pm_holds_prose(value) && has_any(value, words)) || pm_count_chunks(value) > 1;
}

bool pm_names_answer(pm_slice name)
{
    static const char *const extras[] = {"_text", "_content", "_body", "body", "_obj"};
    static const char *const endings[] = {
        "response",   "responses",   "resp",        "output",     "outputs",
        "completion", "completions", "answer",      "answers",    "reply",
        "replies",    "result",      "results",     "generation", "generations",
        "generated",  "prediction",  "predictions", "reasoning",  "thinking",
        "thought",    "thoughts",    "assistant",   "chosen",     "rejected"};
    for (size_t i = 0; i < PM_COUNT(extras); i++)
        if (pm_has_suffix(name, extras[i]))
            name.size -= strlen(extras[i]);
    for (size_t i = 0; i < PM_COUNT(endings); i++)
        if (pm_has_suffix(name, endings[i]))
            return true;
    return false;
}

size_t pm_count_chunks(pm_slice text)
{
    static const char *const forms[] = {"\":{",    "\": {", "\\\":{",
                                        "\\\": {", "': {",  "=ChoiceDelta("};
    size_t count = 0;
    for (const char *at; (at = pm_slice_find(text, "delta"));) {
        text = pm_slice_between(at + strlen("delta"), pm_slice_end(text));
        for (size_t i = 0; i < PM_COUNT(forms); i++)
            count += pm_slice_starts(text, forms[i]);
    }
    return count;
}
