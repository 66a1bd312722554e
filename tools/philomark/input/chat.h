/* Finding what the model wrote in a chat log or a completion. */
#ifndef PM_INPUT_CHAT_H
#define PM_INPUT_CHAT_H

#include "base/json.h"

/* The names under which records keep their lists of messages. */
enum { PM_CHAT_LISTS = 3 };
extern const char *const pm_chat_list_names[PM_CHAT_LISTS];

/* A walk over one record's messages. Zeroed, it has none. */
typedef struct pm_chat {
    const char *prefix;            /* The path that led to the lists; may be empty. */
    pm_slice lists[PM_CHAT_LISTS]; /* By name. Whatever is not an array is passed over. */
    pm_slice bare_list;            /* A list that `prefix` names itself. */
    size_t next_list;
    pm_json_cursor cursor;
    bool walking;
} pm_chat;

typedef struct pm_reply {
    pm_slice content;      /* A string, or an array of parts; may be absent if there are ids. */
    pm_slice tokens;       /* The message's own tokens field, or absent. */
    const char *list_name; /* One of pm_chat_list_names, or NULL in a bare list. */
} pm_reply;

/* Finds the next message in which the assistant wrote something, and writes its dotted path. */
bool pm_chat_next(pm_chat *chat, const char *tokens_field, pm_reply *reply, char *path,
                  size_t path_size);

/* The string that one element of an array of parts adds to the text, or absent. */
pm_slice pm_chat_part_text(pm_slice part);

#endif
