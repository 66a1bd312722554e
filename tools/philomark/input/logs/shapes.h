/* The shapes of chats, replies and chunks of streams, as one table. docs/logs.md lists them. */
#ifndef PM_INPUT_LOGS_SHAPES_H
#define PM_INPUT_LOGS_SHAPES_H

#include "base/json.h"

/* What an object of a log is. Each has its own rows in the table. */
typedef enum pm_shape {
    PM_SHAPE_NONE,
    PM_SHAPE_RECORD,  /* A whole record, or a request or reply inside one. */
    PM_SHAPE_EVENT,   /* A record whose type is that of an event in a stream. */
    PM_SHAPE_MESSAGE, /* A turn, a choice, a candidate or an item of output. */
    PM_SHAPE_PART,    /* A block of a message's content. */
    PM_SHAPE_CALL,    /* A call of a tool. */
    PM_SHAPE_EXTRAS,  /* What a proxy keeps of a message under the provider's own names. */
    PM_SHAPE_COUNT
} pm_shape;

/* What a value is to us. The results of one message come in this order. */
typedef enum pm_writing {
    PM_WRITING_NONE,
    PM_WRITING_REASONING,
    PM_WRITING_IDS, /* Of the answer. */
    PM_WRITING_ANSWER,
    PM_WRITING_ASIDE, /* A refusal, or the transcript of speech. */
    PM_WRITING_ARGUMENTS,
    PM_WRITING_UNKNOWN,  /* Text that the model may have written, where no row leads. */
    PM_WRITING_STRANGER, /* The words of a speaker whom we do not know. */
    PM_WRITING_SPLIT,    /* In place of the start of a stream that was closed at a limit. */
    PM_WRITING_MIXED,    /* In place of streams that overlapped and had no ids. */
    PM_WRITING_INHERITED /* In the table only: whatever the list around it holds. */
} pm_writing;

typedef enum pm_speaker { PM_SPEAKER_UNKNOWN, PM_SPEAKER_MODEL, PM_SPEAKER_OTHER } pm_speaker;

/* Values that are kept aside while an object is read. */
typedef enum pm_shape_slot {
    PM_SLOT_NONE,
    PM_SLOT_ROLE,
    PM_SLOT_FROM,
    PM_SLOT_AUTHOR,
    PM_SLOT_SPEAKER, /* The first of those three that the object has. */
    PM_SLOT_TYPE,
    PM_SLOT_INDEX,
    PM_SLOT_ID,
    PM_SLOT_CUSTOM_ID,
    PM_SLOT_REQUEST_ID,
    PM_SLOT_ORIGIN, /* What tells streams apart when they have no ids. */
    PM_SLOT_COUNT
} pm_shape_slot;

/* What a member says of the object that has it. */
enum {
    PM_SIGN_WHOLE = 1 << 0,       /* It is no chunk. */
    PM_SIGN_CHUNK = 1 << 1,       /* It is a chunk of a stream. */
    PM_SIGN_MAYBE_CHUNK = 1 << 2, /* It is one if a last chunk follows. */
    PM_SIGN_STAMPED = 1 << 3,     /* Its server ends every whole reply with a reason. */
    PM_SIGN_EVENT = 1 << 4,       /* It is a chunk, of the shape PM_SHAPE_EVENT. */
    PM_SIGN_OPENS = 1 << 5,       /* It is a stream's first chunk. */
    PM_SIGN_ENDS = 1 << 6,        /* It is a stream's last chunk, or a whole reply. */
    PM_SIGN_RESTATES = 1 << 7,    /* It repeats what earlier chunks brought. */
    PM_SIGN_ITEM = 1 << 8,        /* It is from a stream whose items have ids of their own. */
    PM_SIGN_SUMS_UP = 1 << 9,     /* It ends such a stream, with the whole reply. */
    PM_SIGN_USAGE = 1 << 10,      /* It counts tokens, as a chunk after the last may. */
    PM_SIGN_REPLY = 1 << 11,      /* A string beside it is a model's reply. */
    PM_SIGN_CHOICE = 1 << 12,     /* A server wrote it, so it needs no speaker. */
    PM_SIGN_QUESTION = 1 << 13,   /* Its choices may be the options of a quiz. */
    PM_SIGN_OPTION = 1 << 14,     /* It is one, unless a server wrote it. */
    PM_SIGN_THOUGHT = 1 << 15,    /* A part is reasoning, or a record has some. */
    PM_SIGN_DELTA = 1 << 16,      /* It is a chunk, whatever else it has. */
    PM_SIGN_OUTPUT = 1 << 17,     /* Its `output_text` repeats its output. */
    PM_SIGN_PROMPT = 1 << 18      /* Of the member itself: bare prose there is not the model's. */
};

enum { PM_SHAPE_NAME_SIZE = 32 };

/* What to make of a member. Of the rows for one name, the first that applies counts. */
typedef struct pm_shape_row {
    char name[PM_SHAPE_NAME_SIZE];

    /* The row applies if all of these hold. In a pattern, one * stands for anything. */
    const char *is;   /* A pattern for the value, without its quotes. Only this matches null. */
    const char *type; /* A pattern for the object's type. */
    uint32_t beside;  /* Signs, one of which the object must have. */

    uint32_t signs;
    pm_shape_slot slot;
    pm_writing writing; /* Of a string here, or of the parts or calls that it leads to. */
    pm_shape object;    /* The shape of an object here. */
    pm_shape list;      /* The shape of the objects in a list here. */
    pm_speaker speaker; /* Of a message in that list that names none. */
    const char *label;  /* What a result's path calls it, if not its name. */
} pm_shape_row;

/* For each shape, rows that end with an empty name. A row with only a name is passed over. */
extern const pm_shape_row *const pm_shapes[PM_SHAPE_COUNT];

bool pm_shape_pattern_matches(const char *pattern, pm_slice value);

/* The first row of a shape for a key, which has its quotes; or NULL. The others follow it. */
const pm_shape_row *pm_shape_find(pm_shape shape, pm_slice key);

/* Who speaks under a role, or in an item or part of some type. Either may be absent. */
pm_speaker pm_speaker_of_role(pm_slice role);
pm_speaker pm_speaker_of_type(pm_slice type);

#endif
