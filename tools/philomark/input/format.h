/*
 * What a format of input provides, and which one a file has. Each is defined in formats/ and listed
 * in formats/choose.c. All see UTF-8 that is already unpacked.
 */
#ifndef PM_INPUT_FORMAT_H
#define PM_INPUT_FORMAT_H

#include "input/choices.h"
#include "input/corpus.h"

/* How much of a file is looked at to tell its format, beyond a first record of JSON. */
enum { PM_FILE_START_BYTES = 64 << 10 };

typedef struct pm_file_start {
    pm_slice bytes;
    bool is_final;          /* If not, `bytes` has at least one whole line, and may yet grow. */
    bool is_all;            /* It is the whole file. */
    const pm_format *named; /* By --format or by the file's suffix; or NULL. */
    const pm_corpus_options *options;
} pm_file_start;

typedef enum pm_likeness {
    PM_UNLIKE,
    PM_OPENS_ALIKE, /* Enough for a file whose name says nothing. */
    PM_ALL_RECORDS  /* Enough even for a file that is named as a text. */
} pm_likeness;

enum { PM_FIELD_TEXT, PM_FIELD_TOKENS, PM_FIELD_ID, PM_FIELD_GROUP, PM_FIELD_COUNT };

#define PM_NO_COLUMN SIZE_MAX

/* Where the rows of a table have the fields. */
typedef struct pm_csv_layout {
    char delimiter;
    bool quotes_are_text;
    bool has_two_groups;           /* Two columns match the group field equally well. */
    size_t n_columns;              /* With just one, a delimiter is part of an unquoted cell. */
    size_t column[PM_FIELD_COUNT]; /* From 0, or PM_NO_COLUMN. */
} pm_csv_layout;

/* What a format knows of the file that it splits. */
typedef struct pm_file_state {
    const pm_corpus_options *options;
    const char *source;
    uint64_t n_records;
    uint64_t line;
    char line_end;     /* LF; CR in a file that has no other. */
    bool is_converted; /* It is a part of a document, so its format is known. */
    bool ended;        /* No more input will come. */
    bool sees_all;     /* It has ended, and not because the file is cut short or damaged. */

    /* The format sets these. */
    pm_reading_choices *choices;
    pm_error problem;     /* With PM_EXTENT_BROKEN. */
    const char *unclosed; /* What is wrong if the file ends here, or NULL. */
    bool arrays_are_chats;
    pm_csv_layout layout; /* Each record keeps a copy, for `parse`. */
    pm_buffer headings;
    bool is_quoted; /* Its writer is known to quote cells. */
} pm_file_state;

/* What some input starts with, and how many bytes that takes. */
typedef struct pm_extent {
    enum { PM_EXTENT_UNKNOWN, PM_EXTENT_RECORD, PM_EXTENT_FILLER, PM_EXTENT_BROKEN } kind;
    size_t size;
} pm_extent;

/* The state of `ends_record`, which passes over a broken or overlong record a byte at a time. */
typedef struct pm_skip_state {
    bool is_broken; /* Otherwise it is too long. */
    char opener;    /* Its first byte. */
    char last, second_last;
    bool in_string, escaped;
    uint64_t depth;
} pm_skip_state;

typedef struct pm_parse_input {
    pm_slice bytes;
    const pm_csv_layout *layout;
    bool keep_crlf;
} pm_parse_input;

struct pm_format {
    const char *name;
    const char *suffixes[4];
    bool may_hold_chunks; /* Its records are JSON or server-sent events, and pass the joiner. */

    /* Optional: judges a file by its start. */
    pm_likeness (*recognize)(const pm_file_start *start);

    /* Optional: a format that is often saved under this one's name. Both need `recognize`. */
    const pm_format *sibling;

    /* Optional: measures what comes before the records. Unknown only if `start` is not final. */
    pm_extent (*read_header)(pm_file_state *file, const pm_file_start *start);

    /* Measures what `input` starts with. While that is unknown, it is called again with more. */
    pm_extent (*split)(pm_file_state *file, pm_slice input);

    /*
     * Finds the end of a record that is broken or too long: whether `c` is the first byte after it.
     * NULL if the whole file is one record; only then is `split` called with empty input.
     */
    bool (*ends_record)(const pm_file_state *file, pm_skip_state *skip, char c);

    /* Reads one record. Unlike the rest, it runs on many threads at once. */
    void (*parse)(pm_record_reader *reader, pm_parse_input input);
};

/* What formats share: splitting by lines or not at all, and taking a text with its CRLF as LF. */
pm_extent pm_split_whole(pm_file_state *file, pm_slice input);
pm_extent pm_split_line(pm_file_state *file, pm_slice input);
bool pm_ends_line(const pm_file_state *file, pm_skip_state *skip, char c);
void pm_parse_text(pm_record_reader *reader, pm_parse_input input);

extern const pm_format pm_jsonl_format, pm_json_format, pm_sse_format, pm_csv_format, pm_tsv_format,
    pm_text_format, pm_lines_format;

/* TSV whose user has said what its quotes mean. */
extern const pm_format pm_quoted_tsv_format, pm_unquoted_tsv_format;

/* A text that is refused if it is encoded mail. --format does not offer it. */
extern const pm_format pm_mail_format;

/* Ends with NULL. */
extern const pm_format *const pm_formats[];

/* The format of that name, in any case; or NULL. */
const pm_format *pm_format_called(const char *name);

/* The path without a suffix such as .gz. */
pm_slice pm_unpacked_name(const char *path);

/* The format that --format names, or else the suffix of `path`; or NULL. */
const pm_format *pm_format_named(const char *path, const pm_corpus_options *options);

/* How much of the start of a file decides its format. It may be more than `bytes` holds. */
size_t pm_format_start_size(pm_slice bytes, const pm_corpus_options *options);

/* NULL if that takes more of the file. A choice that the contents made goes to `file->choices`. */
const pm_format *pm_format_choose(const pm_file_start *start, pm_file_state *file);

/* If the file is something that we do not read, what it is and what to do; otherwise NULL. */
const char *pm_format_refusal(const pm_file_start *start, const pm_format *format);

#endif
