#include "input/format.h"

#include "base/json.h"
#include "input/csv.h"
#include "input/inputs.h"

const char *const pm_format_names[] = {"auto", "jsonl", "json",  "csv",
                                       "tsv",  "text",  "lines", NULL};

enum { LINES_TO_SAMPLE = 16, MAX_TITLE_BYTES = 256 };

const char *pm_format_foreign(pm_slice start)
{
    static const struct {
        size_t offset;
        const char *signature;
        const char *advice;
    } kinds[] = {
        {0, "PK\x03\x04", "this is a ZIP archive or an Office file: unpack it, or save it as CSV"},
        {0, "\xD0\xCF\x11\xE0", "this is an Office file: save it as CSV or as text"},
        {0, "PAR1\x15", "this is a Parquet file: scan it with philomark.ray, or export JSON Lines"},
        {0, "%PDF-", "this is a PDF file: extract its text first"},
        {0, "\3757zXZ", "this is an xz archive: pipe it through xzcat"},
        {4, "1AY&SY", "this is a bzip2 archive: pipe it through bzcat"},
        {0, "\x1F\x8B", "this file was compressed twice: decompress it once first"},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (start.size > kinds[i].offset &&
            pm_slice_starts(pm_slice_after(start, kinds[i].offset), kinds[i].signature))
            return kinds[i].advice;
    if (start.size >= 512 && memcmp(start.data + 256, "\0ustar", 6) == 0)
        return "this is a tar archive: unpack it, and scan the folder";
    return NULL;
}

static pm_format format_of_name(const char *path)
{
    static const char *const compressed[] = {".gz", ".gzip", ".zst", ".zstd"};
    static const struct {
        const char *suffix;
        pm_format format;
    } names[] = {
        {".jsonl", PM_FORMAT_JSONL}, {".ndjson", PM_FORMAT_JSONL}, {".json", PM_FORMAT_JSON},
        {".csv", PM_FORMAT_CSV},     {".tsv", PM_FORMAT_TSV},      {".tab", PM_FORMAT_TSV},
        {".txt", PM_FORMAT_TEXT},    {".text", PM_FORMAT_TEXT},    {".md", PM_FORMAT_TEXT},
    };
    pm_slice name = pm_slice_of(path);
    for (size_t i = 0; i < sizeof compressed / sizeof *compressed; i++)
        if (pm_has_suffix(name, compressed[i]))
            name.size -= strlen(compressed[i]);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (pm_has_suffix(name, names[i].suffix))
            return names[i].format;
    return PM_FORMAT_AUTO;
}

static pm_slice first_line(pm_slice text)
{
    const char *end = memchr(text.data, '\n', text.size);
    return end ? pm_slice_between(text.data, end) : text;
}

/* Whether `text` opens as an object does, with a quoted name. Python's dicts are to get errors. */
static bool opens_object(pm_slice text)
{
    if (!pm_json_is(text, '{'))
        return false;
    const pm_slice name = pm_slice_trim_start(pm_slice_after(text, 1));
    return pm_json_is(name, '"') || pm_json_is(name, '\'');
}

static bool opens_array_of_objects(pm_slice text)
{
    return pm_json_is(text, '[') && opens_object(pm_slice_trim_start(pm_slice_after(text, 1)));
}

static bool is_one_value(pm_slice text)
{
    text = pm_slice_trim(text);
    pm_json_cursor cursor = pm_json_start(text);
    return pm_json_value(&cursor).data && cursor.at == cursor.end;
}

/* Whether `text` is one value, or would be if we could see more. */
static bool may_be_one_value(pm_slice text)
{
    pm_json_cursor cursor = pm_json_start(pm_slice_trim(text));
    pm_json_value(&cursor);
    return cursor.at == cursor.end;
}

bool pm_format_opens_chat(pm_slice start, const pm_corpus_options *options)
{
    start = pm_slice_trim_start(start);
    if (!opens_array_of_objects(start))
        return false;
    pm_json_cursor cursor = pm_json_start(pm_slice_after(start, 1));
    const pm_slice first = pm_json_value(&cursor);
    return pm_json_get(first, "role").data &&
           (pm_json_get(first, "content").data || pm_json_get(first, "parts").data) &&
           !pm_json_get(first, options->text_field).data &&
           !pm_json_get(first, options->tokens_field).data;
}

bool pm_format_first_line_is_record(pm_slice start)
{
    const pm_slice line = first_line(start);
    return line.size < start.size && opens_object(line) && is_one_value(line);
}

/* True of JSON Lines even if some lines, the first among them, are broken. */
static bool most_lines_open_objects(pm_slice text)
{
    size_t n_lines = 0, n_objects = 0;
    for (; n_lines < LINES_TO_SAMPLE && text.size > 0; n_lines++) {
        const pm_slice line = first_line(text);
        n_objects += opens_object(line);
        text = pm_slice_trim_start(pm_slice_after(text, line.size));
    }
    return n_objects > 0 && 2 * n_objects >= n_lines;
}

/* As `jq .text` prints them. The last line that we can see may be cut short. */
static bool lines_are_strings(pm_slice text)
{
    size_t n_lines = 0;
    for (; text.size > 0; n_lines++) {
        const pm_slice line = first_line(text);
        text = pm_slice_trim_start(pm_slice_after(text, line.size));
        if (!pm_json_is(line, '"') ||
            !(text.size > 0 ? is_one_value(line) : may_be_one_value(line)))
            return false;
    }
    return n_lines > 1;
}

/* A comment or a Markdown fence above the JSON is an error of its own, and no reason for more. */
static pm_slice skip_preamble(pm_slice text)
{
    while (pm_slice_starts(text, "#") || pm_slice_starts(text, "/") || pm_slice_starts(text, "`"))
        text = pm_slice_trim_start(pm_slice_after(text, first_line(text).size));
    return text;
}

/* Lines are the safer cut, since a broken line cannot spoil the next. So JSON must earn its name.
 */
static pm_format kind_of_json(pm_slice text, pm_format named)
{
    pm_json_cursor cursor = pm_json_start(text);
    const pm_slice value = pm_json_value(&cursor);
    const pm_slice line = first_line(text);
    if (!pm_json_is(text, '{') && !pm_json_is(text, '['))
        return PM_FORMAT_JSONL;
    if (pm_slice_trim(line).size == 1 && !(pm_json_is(text, '{') && most_lines_open_objects(text)))
        return PM_FORMAT_JSON;
    if (pm_json_is(text, '[')) {
        const bool more_lines = pm_slice_trim_start(pm_slice_after(text, line.size)).size > 0;
        const bool is_line = more_lines && (named == PM_FORMAT_JSONL || is_one_value(line) ||
                                            most_lines_open_objects(text));
        return is_line && !opens_array_of_objects(text) ? PM_FORMAT_JSONL : PM_FORMAT_JSON;
    }
    if (!value.data) /* Either it is broken, or it is longer than what we can see. */
        return cursor.at == cursor.end && !most_lines_open_objects(text) ? PM_FORMAT_JSON
                                                                         : PM_FORMAT_JSONL;
    const pm_slice rest = pm_slice_trim_start(pm_slice_after(text, value.size));
    const bool shares_line = rest.size > 0 && rest.data < pm_slice_end(line);
    const bool next_is_record = pm_json_is(rest, '{') || pm_json_is(rest, ',');
    return value.size > line.size || (shares_line && next_is_record) ? PM_FORMAT_JSON
                                                                     : PM_FORMAT_JSONL;
}

/* Whether the first step of the dotted `path` occurs in `text`, after a quote and as a whole. */
static bool mentions(pm_slice text, const char *path)
{
    const size_t size = strcspn(path, ".");
    for (size_t i = 0; size > 0 && i + size + 1 < text.size; i++) {
        const char *at = text.data + i;
        if (*at == '"' && memcmp(at + 1, path, size) == 0 &&
            (at[size + 1] == '"' || at[size + 1] == '.'))
            return true;
    }
    return false;
}

static bool looks_like_records(pm_slice text, pm_format named, const pm_corpus_options *options)
{
    const bool has_objects =
        opens_object(text) || opens_array_of_objects(text) || most_lines_open_objects(text);
    if (named != PM_FORMAT_TEXT)
        return has_objects || lines_are_strings(text) ||
               (pm_json_is(text, '[') &&
                (may_be_one_value(text) || is_one_value(first_line(text))));
    /* A model's answer may be JSON itself. It is records only if it has our fields. */
    return has_objects &&
           (mentions(text, options->text_field) || mentions(text, options->tokens_field) ||
            mentions(text, "messages") || mentions(text, "choices"));
}

/* Excel's "Unicode Text" is TSV in a .txt file. Prose that quotes a table is still prose. */
static bool looks_like_table(pm_slice start, pm_format named, const pm_corpus_options *options)
{
    const pm_header header = pm_csv_find_header(start, ',', options);
    const bool is_unnamed = named == PM_FORMAT_AUTO;
    if (!header.row.data) /* It gets an error, rather than one score for all its rows. */
        return is_unnamed && pm_csv_is_some_table(pm_slice_trim_start(start));

    const char delimiter = header.table.delimiter;
    const size_t above = pm_slice_trim(pm_slice_between(start.data, header.row.data)).size;
    if (!header.plausible) /* A lone heading counts only as it is spelled. */
        return is_unnamed && above == 0 && pm_slice_trim(start).size > header.row.size &&
               (pm_slice_equal(header.row, pm_slice_of(options->text_field)) ||
                pm_slice_equal(header.row, pm_slice_of(options->tokens_field)));
    if (delimiter == '|') /* Markdown's tables have spaces, or start with a bar. */
        return is_unnamed && header.row.data[0] != '|' &&
               !memchr(header.row.data, ' ', header.row.size);
    return is_unnamed || above <= (delimiter == '\t' ? MAX_TITLE_BYTES : strlen("sep=;"));
}

pm_format pm_format_guess(const char *path, pm_slice start, const pm_corpus_options *options)
{
    const pm_format named = format_of_name(path);
    const pm_slice text = pm_slice_trim_start(start);
    if (named == PM_FORMAT_CSV || named == PM_FORMAT_TSV)
        return named;
    if (named == PM_FORMAT_AUTO && (text.size == 0 || pm_format_first_line_is_record(start)))
        return text.size == 0 && start.size == PM_SNIFF_BYTES ? PM_FORMAT_TEXT : PM_FORMAT_JSONL;
    if (named != PM_FORMAT_TEXT && pm_format_opens_chat(text, options))
        return is_one_value(first_line(text)) ? PM_FORMAT_JSONL : PM_FORMAT_JSON;
    if (named == PM_FORMAT_JSONL || named == PM_FORMAT_JSON ||
        looks_like_records(text, named, options))
        return kind_of_json(skip_preamble(text), named);

    return looks_like_table(start, named, options) ? PM_FORMAT_CSV : PM_FORMAT_TEXT;
}
