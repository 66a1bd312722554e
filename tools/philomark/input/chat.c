#include "input/chat.h"

#include <stdio.h>

const char *const pm_chat_list_names[PM_CHAT_LISTS] = {"messages", "conversations", "choices"};

enum { CHOICES = 2, BARE_LIST = PM_CHAT_LISTS };

/* Where OpenAI's, ShareGPT's and Gemini's forms keep the speaker and the words. */
enum { ROLE, FROM, CONTENT, CHOICE_CONTENT, VALUE, PARTS, TEXT, INDEX, TOKENS, N_PATHS };

static bool is_assistant(pm_slice role)
{
    static const char *const names[] = {"\"assistant\"", "\"gpt\"", "\"model\""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (pm_slice_is_any_case(role, names[i]))
            return true;
    return false;
}

pm_slice pm_chat_part_text(pm_slice part)
{
    const pm_slice text = pm_json_is(part, '{') ? pm_json_get(part, "text") : part;
    return pm_json_is(text, '"') ? text : (pm_slice){0};
}

/* A message that only calls a tool has no words. */
static bool has_words(pm_slice content)
{
    if (!pm_json_is(content, '['))
        return !pm_json_is_missing(content);
    pm_json_cursor cursor = pm_json_enter(content);
    for (pm_slice key, part; pm_json_member(&cursor, &key, &part);)
        if (pm_chat_part_text(part).data)
            return true;
    return false;
}

static bool read_reply(pm_slice message, size_t list, const char *tokens_field, pm_reply *reply)
{
    const pm_slice paths[N_PATHS] = {
        [ROLE] = pm_slice_of("role"),        [FROM] = pm_slice_of("from"),
        [CONTENT] = pm_slice_of("content"),  [CHOICE_CONTENT] = pm_slice_of("message.content"),
        [VALUE] = pm_slice_of("value"),      [PARTS] = pm_slice_of("parts"),
        [TEXT] = pm_slice_of("text"),        [INDEX] = pm_slice_of("index"),
        [TOKENS] = pm_slice_of(tokens_field)};
    pm_slice values[N_PATHS];
    if (!pm_json_is(message, '{'))
        return false;
    pm_json_pick(message, paths, values, N_PATHS);

    /* Columnar formats give every message all members, with null for those that it lacks. */
    const pm_slice role = pm_json_is_missing(values[ROLE]) ? values[FROM] : values[ROLE];
    const bool is_choice =
        list == CHOICES || (list == BARE_LIST && !(pm_json_is_missing(values[INDEX]) &&
                                                   pm_json_is_missing(values[CHOICE_CONTENT])));
    if (pm_json_is_missing(role) ? !is_choice : !is_assistant(role))
        return false;
    *reply = (pm_reply){.tokens = values[TOKENS]};
    for (size_t i = CONTENT; i <= TEXT && !reply->content.data; i++)
        if (has_words(values[i]))
            reply->content = values[i];
    return reply->content.data || !pm_json_is_missing(reply->tokens);
}

static bool next_message(pm_chat *chat, pm_slice *message)
{
    pm_slice key;
    while (!chat->walking || !pm_json_member(&chat->cursor, &key, message)) {
        chat->walking = false;
        if (chat->next_list > BARE_LIST)
            return false;
        const size_t list = chat->next_list++;
        const pm_slice value = list == BARE_LIST ? chat->bare_list : chat->lists[list];
        chat->walking = pm_json_is(value, '[');
        if (chat->walking)
            chat->cursor = pm_json_enter(value);
    }
    return true;
}

bool pm_chat_next(pm_chat *chat, const char *tokens_field, pm_reply *reply, char *path,
                  size_t path_size)
{
    for (pm_slice message; next_message(chat, &message);) {
        const size_t list = chat->next_list - 1;
        if (!read_reply(message, list, tokens_field, reply))
            continue;
        const char *name = list == BARE_LIST ? "" : pm_chat_list_names[list];
        reply->list_name = *name ? name : NULL;
        snprintf(path, path_size, "%s%s%s%s%zu", chat->prefix, *chat->prefix ? "." : "", name,
                 *name ? "." : "", chat->cursor.count - 1);
        return true;
    }
    return false;
}
