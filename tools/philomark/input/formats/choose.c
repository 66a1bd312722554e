/* The table of formats, and choosing one for a file. */
#include "input/format.h"

#include "input/formats/json_shape.h"
#include "input/inputs.h"

/* Contents are tried against them in this order. */
const pm_format *const pm_formats[] = {
    &pm_sse_format,          &pm_jsonl_format,
    &pm_json_format,         &pm_csv_format,
    &pm_tsv_format,          &pm_text_format,
    &pm_lines_format,        &pm_quoted_tsv_format,
    &pm_unquoted_tsv_format, NULL,
};

const pm_format *pm_format_called(const char *name)
{
    const pm_format *const *format = pm_formats;
    while (*format && !pm_slice_is_any_case(pm_slice_of(name), (*format)->name))
        format++;
    return *format;
}

pm_slice pm_unpacked_name(const char *path)
{
    static const char *const compressed[] = {".gz", ".gzip", ".zst", ".zstd"};
    pm_slice name = pm_slice_of(path);
    for (size_t i = 0; i < PM_COUNT(compressed); i++)
        if (pm_has_suffix(name, compressed[i]))
            name.size -= strlen(compressed[i]);
    return name;
}

const pm_format *pm_format_named(const char *path, const pm_corpus_options *options)
{
    if (options->format)
        return options->format;
    const pm_slice name = pm_unpacked_name(path);
    for (const pm_format *const *format = pm_formats; *format; format++)
        for (size_t i = 0; i < PM_COUNT((*format)->suffixes) && (*format)->suffixes[i]; i++)
            if (pm_has_suffix(name, (*format)->suffixes[i]))
                return *format;
    return NULL;
}

size_t pm_format_start_size(pm_slice bytes, const pm_corpus_options *options)
{
    const size_t first = options->format ? 0 : pm_json_first_record_size(bytes, options);
    return PM_FILE_START_BYTES + (first <= options->max_record_bytes ? first : 0);
}

/*
 * For a file whose name is unknown or says text. A model's answer may open with JSON or a table, so
 * a file that is named as a text is read as records only if it holds nothing else.
 */
static const pm_format *search_formats(const pm_file_start *start, pm_file_state *file)
{
    for (const pm_format *const *next = pm_formats; *next; next++) {
        const pm_format *format = *next;
        const pm_likeness likeness = format->recognize ? format->recognize(start) : PM_UNLIKE;
        if (likeness == PM_UNLIKE)
            continue;
        if (likeness == PM_ALL_RECORDS || !start->named)
            return format;
        pm_choices_add(file->choices, file->source,
                       "read as one text, though it opens as %s does; --format %s reads records",
                       format->name, format->name);
        break;
    }
    if (pm_mail_format.recognize(start) == PM_UNLIKE)
        return &pm_text_format;
    pm_choices_add(file->choices, file->source,
                   PM_WARNING "this mail is read as it is stored, so its encoding may hide the "
                              "mark; to convert it, give it the suffix .eml or .mbox");
    return &pm_mail_format;
}

static const pm_format *format_of_contents(const pm_file_start *start, pm_file_state *file)
{
    const pm_format *named = start->named;
    if (named && named != &pm_text_format && !named->sibling)
        return named;
    if ((!named || named == &pm_jsonl_format) && pm_json_first_line_is_record(start))
        return &pm_jsonl_format;
    if (named != &pm_text_format && pm_sse_opens(start))
        return &pm_sse_format;
    if (!start->is_final)
        return NULL;
    if (!named || named == &pm_text_format)
        return search_formats(start, file);
    const bool is_misnamed =
        named->recognize(start) == PM_UNLIKE && named->sibling->recognize(start) != PM_UNLIKE;
    return is_misnamed ? named->sibling : named;
}

const pm_format *pm_format_choose(const pm_file_start *start, pm_file_state *file)
{
    if (start->options->format)
        return start->options->format;
    if (!start->named && pm_slice_trim_start(start->bytes).size == 0 &&
        start->bytes.size < PM_FILE_START_BYTES)
        return &pm_jsonl_format; /* A blank file has no records. */
    const pm_format *format = format_of_contents(start, file);
    if (format && format != start->named && format != &pm_mail_format &&
        !pm_format_refusal(start, format))
        pm_choices_add(file->choices, file->source,
                       "read as %s, going by its contents; --format overrides that", format->name);
    return format;
}

const char *pm_format_refusal(const pm_file_start *start, const pm_format *format)
{
    static const struct {
        size_t offset;
        const char *signature;
        const char *advice;
    } kinds[] = {
        {0, "PK\x03\x04",
         "this is a ZIP archive or an Office file: unpack it, or save it as .docx, .xlsx or CSV"},
        {0, "\xD0\xCF\x11\xE0", "this is an Office file: save it as .docx, .xlsx, CSV or text"},
        {0, "PAR1\x15",
         "this is a Parquet file: give it the suffix .parquet, and pass no --format"},
        {0, "%PDF-", "this is a PDF file: give it the suffix .pdf, and pass no --format"},
        {0, "\3757zXZ", "this is an xz archive: pipe it through xzcat"},
        {4, "1AY&SY", "this is a bzip2 archive: pipe it through bzcat"},
        {0, "\x1F\x8B", "this file was compressed twice: decompress it once first"},
    };
    const pm_slice bytes = start->bytes;
    const char *c = bytes.data;
    for (size_t i = 0; i < PM_COUNT(kinds); i++)
        if (bytes.size > kinds[i].offset &&
            pm_slice_starts(pm_slice_after(bytes, kinds[i].offset), kinds[i].signature))
            return kinds[i].advice;
    if (bytes.size >= 512 && memcmp(c + 256, "\0ustar", 6) == 0)
        return "this is a tar archive: unpack it, and scan the folder";
    if (!start->options->encoding && bytes.size >= 4 && !c[0] != !c[1] && !c[0] == !c[2] &&
        !c[1] == !c[3])
        return c[0] ? "this looks like UTF-16 with no byte-order mark: pass --encoding UTF-16LE"
                    : "this looks like UTF-16 with no byte-order mark: pass --encoding UTF-16BE";
    if (!start->options->format && format == &pm_text_format && memchr(c, '\0', bytes.size))
        return "this is a binary file, or text that needs --encoding (--format text reads it as it "
               "is)";
    return NULL;
}
