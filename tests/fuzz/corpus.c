/*
 * Fuzzes the corpus readers. Beyond memory errors it checks that every record is sound and prints
 * as valid JSON, that the records do not depend on where a read ends, and that our JSON reader
 * agrees with json-c. The first two bytes choose the options, and the rest is the file.
 */
#define _GNU_SOURCE /* For memfd_create. */
#include "fuzz.h"

#include "base/json.h"
#include "base/utf8.h"
#include "input/format.h"
#include "output/result.h"

#include <json.h>
#include <sys/mman.h>
#include <unistd.h>

/* A zstd header may ask for a window of 2 GiB. That must fail, not count as a finding. */
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=256";
}

/* A few bytes of an archive can unpack to far more than is worth reading. */
enum { MAX_RECORDS = 300, MAX_RECORD_BYTES = 1 << 20, FIRST_READ_BYTES = 64 << 10 };

/* NULL unless all of `text` is one array or object. */
static json_object *parse_with_json_c(pm_slice text)
{
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    json_object *value = json_tokener_parse_ex(tokener, text.data, (int)text.size);
    if (json_tokener_get_parse_end(tokener) != text.size) {
        json_object_put(value);
        value = NULL;
    }
    json_tokener_free(tokener);
    return value;
}

/* json-c takes more than JSON, so it judges only what we take too, and what it writes itself. */
static void compare_with_json_c(pm_slice input)
{
    json_object *object = pm_json_is(input, '{') ? parse_with_json_c(input) : NULL;
    json_object *text = NULL;
    if (object && json_object_object_get_ex(object, "text", &text) &&
        json_object_is_type(text, json_type_string)) {
        const pm_slice expected = {json_object_get_string(text),
                                   (size_t)json_object_get_string_len(text)};
        pm_buffer ours = {0};
        const pm_slice rewritten = pm_slice_of(json_object_to_json_string(text));
        REQUIRE(!pm_json_unquote(rewritten, &ours) &&
                pm_slice_equal(pm_buffer_slice(&ours), expected));

        pm_json_cursor whole = pm_json_start(rewritten);
        REQUIRE(pm_json_value(&whole).size == rewritten.size);

        /* json-c cuts a key short at a NUL, and mends surrogates that we refuse. */
        pm_json_cursor cursor = pm_json_start(input);
        const pm_slice found = pm_json_get(pm_json_value(&cursor), "text");
        pm_buffer_clear(&ours);
        if (!cursor.fault && !memmem(input.data, input.size, "\\u0000", 6)) {
            REQUIRE(pm_json_is(found, '"'));
            REQUIRE(pm_json_unquote(found, &ours) ||
                    pm_slice_equal(pm_buffer_slice(&ours), expected) ||
                    memmem(expected.data, expected.size, "\xEF\xBF\xBD", 3));
        }
        pm_buffer_free(&ours);
    }
    json_object_put(object);
}

/* Checks the record, and appends all of it to `transcript`. */
static void transcribe(const pm_record *record, pm_buffer *transcript)
{
    REQUIRE(record->problem || record->text.data || record->tokens);
    if (!record->problem && record->text.data)
        REQUIRE(pm_utf8_valid_prefix(record->text) == record->text.size);
    REQUIRE(!record->group.data || pm_utf8_valid_prefix(record->group) == record->group.size);
    for (size_t i = 0; i < record->n_tokens; i++)
        REQUIRE(record->tokens[i] >= 0);

    const size_t start = transcript->size;
    pm_write_result(transcript, &(pm_result){.record = record,
                                             .problem = record->problem ? record->problem : ""});
    const pm_slice line = pm_slice_after(pm_buffer_slice(transcript), start);
    json_object *parsed = parse_with_json_c(line);
    REQUIRE(parsed != NULL);
    json_object_put(parsed);
    for (size_t i = 0; i < line.size; i++)
        REQUIRE((unsigned char)line.data[i] >= ' ');

    pm_buffer_put(transcript, record->group);
    pm_buffer_append(transcript, record->text.data, record->text.size);
    pm_buffer_append(transcript, record->tokens, record->n_tokens * sizeof *record->tokens);
}

static pm_buffer read_all(pm_slice prelude, pm_slice contents, const pm_corpus_options *options)
{
    const int file = memfd_create("corpus", 0);
    REQUIRE(write(file, prelude.data, prelude.size) == (ssize_t)prelude.size &&
            write(file, contents.data, contents.size) == (ssize_t)contents.size &&
            lseek(file, 0, SEEK_SET) == 0 && dup2(file, STDIN_FILENO) == STDIN_FILENO);
    if (file != STDIN_FILENO)
        close(file);

    pm_buffer transcript = {0};
    pm_corpus *corpus;
    REQUIRE(pm_corpus_open(NULL, 0, options, &corpus, NULL) == PM_OK);
    for (int count = 0; count < MAX_RECORDS; count++) {
        const pm_record *record;
        REQUIRE(pm_corpus_next(corpus, &record, NULL) == PM_OK);
        if (!record)
            break;
        transcribe(record, &transcript);
    }
    pm_corpus_close(corpus);
    return transcript;
}

/* A padded record pushes the contents along, until the first read ends `edge` bytes into them. */
static pm_buffer read_with_edge(pm_slice contents, size_t edge, const pm_corpus_options *options)
{
    const bool is_table = options->format->read_header;
    const char *head = options->format == &pm_csv_format   ? "id,text,a.0.text,n\n,,,\""
                       : options->format == &pm_tsv_format ? "id\ttext\ta.0.text\tn\n\t\t\t\""
                                                           : "{\"n\": \"";
    const char *tail = is_table ? "\"\n" : "\"}\n";
    char prelude[FIRST_READ_BYTES + 1];
    const size_t size = FIRST_READ_BYTES - edge;
    memset(prelude, 'x', size);
    *stpcpy(prelude, head) = 'x';
    stpcpy(prelude + size - strlen(tail), tail);
    return read_all((pm_slice){prelude, size}, contents, options);
}

/* 0, or a number past the table, leaves the choice to the contents. */
static const pm_format *choose_format(size_t number)
{
    for (size_t i = 0; pm_formats[i]; i++)
        if (i + 1 == number)
            return pm_formats[i];
    return NULL;
}

static void judge_by_name(const char *name, pm_slice contents, const pm_corpus_options *options)
{
    const pm_file_start start = {contents, true, true, pm_format_named(name, options), options};
    pm_reading_choices choices = {0};
    REQUIRE(pm_format_choose(&start, &(pm_file_state){.choices = &choices}) != NULL);
    free(choices.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const pm_slice contents = {(const char *)data + 2, size - 2};
    pm_corpus_options options = PM_CORPUS_OPTIONS_INIT;
    options.format = choose_format((data[0] & 7) + (data[0] & 128 ? 8 : 0));
    options.text_field = data[0] & 8 ? "a.0.text" : "text";
    options.max_record_bytes = data[0] & 16 ? 24 : MAX_RECORD_BYTES;
    options.encoding = data[0] & 32 ? "UTF-16LE" : NULL;
    options.group_field = data[1] & 1 ? "id" : NULL;

    compare_with_json_c(contents);
    judge_by_name("a.json", contents, &options);
    judge_by_name("a.txt", contents, &options);
    pm_buffer plain = read_all(pm_slice_of(""), contents, &options);
    pm_buffer_free(&plain);

    /* As plain text, the padding would be a record of its own, and differ. */
    const bool is_structured = options.format && options.format->recognize;
    if (data[0] >> 4 == 4 && is_structured) {
        pm_buffer whole = read_with_edge(contents, 0, &options);
        pm_buffer split = read_with_edge(contents, data[1], &options);
        REQUIRE(pm_slice_equal(pm_buffer_slice(&whole), pm_buffer_slice(&split)));
        pm_buffer_free(&whole);
        pm_buffer_free(&split);
    }
    return 0;
}
