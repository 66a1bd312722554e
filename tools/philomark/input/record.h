/*
 * The rules for reading one record, which the command, the server and Ray share: which field is
 * scored, how token ids are written, and what in a log the model wrote.
 *
 * A bad record is no failure: it comes back with `problem` set, which never quotes its contents.
 */
#ifndef PM_INPUT_RECORD_H
#define PM_INPUT_RECORD_H

#include "input/logs/log.h"

#include <philomark/text.h>

/* One thing to score: a problem, else a text if `text.data` is set, else token ids. */
typedef struct pm_record {
    const char *source;  /* A file's path, or "-" for standard input. */
    uint64_t number;     /* From 1 in each source. The messages of one chat share a number. */
    uint64_t line;       /* Where the record starts, from 1; 0 if the source has no lines. */
    pm_slice id;         /* Absent if the record has none. */
    bool id_is_number;   /* If so, `id` is a JSON number; otherwise any bytes. */
    pm_slice group;      /* Under a group field, its value as text: valid UTF-8, and not empty. */
    const char *part;    /* In a document, the sheet or the mail that it is from. Or NULL. */
    const char *message; /* In a chat log, the path of this message: "messages.2". Or NULL. */
    const char *problem; /* Why there is nothing to score, with the place. Or NULL. */
    pm_slice text;       /* Valid UTF-8. */
    const int32_t *tokens;
    size_t n_tokens;
    size_t n_padding; /* How many ids of padding the record has before `tokens`. */

    /*
     * If the content chose what is scored: the field, and words that say how it was read. Otherwise
     * NULL. They live as long as the reader's field names.
     */
    const char *chosen_field, *chosen_how;
} pm_record;

/* A source, as a person is told of it. */
static inline const char *pm_source_name(const char *source)
{
    return strcmp(source, "-") == 0 ? "standard input" : source;
}

/* The fields that are read unless the user names others. */
#define PM_TEXT_FIELD "text"
#define PM_TOKENS_FIELD "token_ids"
#define PM_ID_FIELD "id"

/* What a detector scores of a record that has no problem. */
static inline pm_text_input pm_record_as_input(const pm_record *record)
{
    pm_text_input input = PM_TEXT_INPUT_INIT;
    input.text = record->text.data;
    input.size = record->text.size;
    input.tokens = record->tokens;
    input.n_tokens = record->n_tokens;
    return input;
}

/* Starts zeroed but for the first members. The fields are dotted paths; "" matches nothing. */
typedef struct pm_record_reader {
    const char *text_field;
    const char *tokens_field;
    const char *id_field;
    const char *group_field; /* NULL, or a record without a value there is refused. */
    bool prefers_text;       /* Ids give way to a text beside them. */
    bool omits_flags; /* Set it where the user has no command line: problems then name no flag. */

    /* The current record. It points into the caller's input and into the members below. */
    pm_record record;
    pm_buffer id;
    pm_buffer group;
    const char *group_fault; /* Why its group field has no value, if it has that field. */
    pm_buffer text;
    pm_buffer tokens;
    pm_log log;
    size_t next_piece; /* Of the log. */
    pm_buffer message;
    pm_buffer scratch;
    pm_buffer earlier_text; /* Of the same message, which may give one text under two names. */
    char problem[512];
} pm_record_reader;

void pm_record_reader_free(pm_record_reader *reader);

/* Starts an empty record. One of the pm_record_read calls, or pm_record_refuse, then fills it. */
void pm_record_start(pm_record_reader *reader, const char *source, uint64_t number, uint64_t line);

/*
 * Reads an object, or a bare text, ids or list of messages. A log gives its first text. A chunk of
 * a stream is refused: joiner.h joins those before they are read.
 */
void pm_record_read_json(pm_record_reader *reader, pm_slice json);

/* Reads what pm_reply_stream_pack wrote. */
void pm_record_read_stream(pm_record_reader *reader, pm_slice packed);

/* Whether this is a message and no record. An array that starts with one is a single chat. */
bool pm_record_is_message(pm_slice json, const char *text_field, const char *tokens_field);

/* Takes the value of the group field. */
void pm_record_set_group(pm_record_reader *reader, pm_slice value);

/* Takes a text as it is. */
void pm_record_read_text(pm_record_reader *reader, pm_slice text);

/*
 * Reads ids from a table's cell. Returns false if the row's text is to be scored instead. Either
 * may be absent.
 */
bool pm_record_read_tokens_cell(pm_record_reader *reader, pm_slice cell, pm_slice text);

__attribute__((format(printf, 2, 3))) void pm_record_refuse(pm_record_reader *reader,
                                                            const char *format, ...);

/* Moves on to the next text of a log. False after the last, and for any other record. */
bool pm_record_next_reply(pm_record_reader *reader);

bool pm_record_ran_out_of_memory(const pm_record_reader *reader);

/* The record as read. If memory ran out, that is its problem. */
const pm_record *pm_record_finish(pm_record_reader *reader);

#endif
