#include "input/formats/csv_header.h"

#include <ctype.h>

enum { MAX_ROWS_ABOVE_HEADER = 50, MAX_HEADING_BYTES = 64, LOOK_AHEAD_BYTES = 4096 };

typedef enum match { NO_MATCH, LOOSE_MATCH, EXACT_MATCH } match;

static const char common_delimiters[] = ",;\t|";

static int fold(char c)
{
    return c == ' ' || c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* A loose match differs in case, or in the separators between its words. */
static match match_heading(pm_slice heading, pm_slice name)
{
    heading = pm_slice_trim(heading);
    name = pm_slice_trim(name);
    if (name.size == 0 || name.size != heading.size)
        return NO_MATCH;
    for (size_t i = 0; i < name.size; i++)
        if (fold(name.data[i]) != fold(heading.data[i]))
            return NO_MATCH;
    return pm_slice_equal(name, heading) ? EXACT_MATCH : LOOSE_MATCH;
}

static bool mentions(pm_slice line, const char *field)
{
    const pm_slice name = pm_slice_trim(pm_slice_of(field));
    for (size_t i = 0; name.size > 0 && i + name.size <= line.size; i++) {
        const pm_slice part = {line.data + i, name.size};
        const int ends_differ =
            (part.data[0] ^ name.data[0]) | (pm_slice_end(part)[-1] ^ pm_slice_end(name)[-1]);
        if ((ends_differ & ~('a' ^ 'A')) == 0 && match_heading(part, name))
            return true;
    }
    return false;
}

/* Rules out most lines cheaply. */
static bool mentions_a_field(pm_slice line, const pm_corpus_options *options)
{
    return mentions(line, options->text_field) || mentions(line, options->tokens_field);
}

static pm_csv_header read_as_header(pm_slice input, char delimiter,
                                    const pm_corpus_options *options)
{
    const pm_slice fields[] = {pm_slice_of(options->text_field), pm_slice_of(options->tokens_field),
                               pm_slice_of(options->id_field)};
    match best[PM_FIELD_COUNT] = {0};
    bool tied[PM_FIELD_COUNT] = {0};
    pm_csv_header header = {.layout = {delimiter, 0, {PM_NO_COLUMN, PM_NO_COLUMN, PM_NO_COLUMN}}};
    pm_csv_cursor cursor = pm_csv_start(input, delimiter);
    for (pm_csv_cell cell; pm_csv_next_cell(&cursor, &cell); header.layout.n_columns++) {
        for (size_t i = 0; i < PM_FIELD_COUNT; i++) {
            const match found = match_heading(cell.contents, fields[i]);
            if (found == NO_MATCH || found < best[i])
                continue;
            tied[i] = found == best[i];
            best[i] = found;
            if (!tied[i])
                header.layout.column[i] = header.layout.n_columns;
        }
    }
    if (!cursor.fault && (best[PM_FIELD_TEXT] || best[PM_FIELD_TOKENS]))
        header.row = pm_slice_between(input.data, cursor.at);
    header.is_ambiguous = tied[PM_FIELD_TEXT] || tied[PM_FIELD_TOKENS];
    return header;
}

char pm_csv_declared_delimiter(pm_slice start)
{
    const pm_slice line = pm_slice_after(start, pm_slice_starts(start, "\""));
    if (line.size < 5 || !match_heading((pm_slice){line.data, 4}, pm_slice_of("sep=")))
        return '\0';
    return ispunct(pm_bytes(line)[4]) || line.data[4] == '\t' ? line.data[4] : (char)'\0';
}

bool pm_csv_is_names(pm_slice row, char delimiter)
{
    pm_csv_cursor cursor = pm_csv_start(row, delimiter);
    for (pm_csv_cell cell; pm_csv_next_cell(&cursor, &cell);) {
        const pm_slice name = pm_slice_trim(cell.contents);
        if (name.size > MAX_HEADING_BYTES || (name.size > 0 && pm_is_digit(name.data[0])))
            return false;
    }
    return !cursor.fault;
}

bool pm_csv_is_spaced(pm_slice row, char delimiter)
{
    for (size_t i = 0; i + 1 < row.size; i++)
        if (row.data[i] == delimiter && (delimiter == '\t' || row.data[i + 1] != ' '))
            return false;
    return true;
}

/*
 * Whether a cell of a seeming header looks like a heading: it names a field, or it is one word that
 * has no capital where the text's heading has none.
 */
static bool looks_like_heading(pm_slice cell, const pm_csv_row *header)
{
    for (size_t i = 0; i < PM_FIELD_COUNT; i++)
        if (cell.data == header->field[i].contents.data)
            return true;
    cell = pm_slice_trim(cell);
    for (size_t i = 0; i < cell.size; i++)
        if (!isalnum(pm_bytes(cell)[i]) && (i + 1 == cell.size || !strchr("_-.", cell.data[i])))
            return false;
    const pm_slice text = header->field[PM_FIELD_TEXT].contents;
    return cell.size > 0 &&
           !(isupper(pm_bytes(cell)[0]) && text.size > 0 && islower(pm_bytes(text)[0]));
}

static bool all_look_like_headings(const pm_csv_header *header)
{
    const pm_csv_row row = pm_csv_read_row(&header->layout, header->row, true);
    pm_csv_cursor cursor = pm_csv_start(header->row, header->layout.delimiter);
    for (pm_csv_cell cell; pm_csv_next_cell(&cursor, &cell);)
        if (cell.contents.size > 0 && !looks_like_heading(cell.contents, &row))
            return false;
    return true;
}

static bool has_id(const pm_csv_header *header)
{
    const size_t *column = header->layout.column;
    return column[PM_FIELD_ID] != PM_NO_COLUMN && column[PM_FIELD_ID] != column[PM_FIELD_TEXT];
}

static bool has_heading(pm_slice headings, char delimiter, pm_slice name)
{
    pm_csv_cursor cursor = pm_csv_start(headings, delimiter);
    for (pm_csv_cell cell; pm_csv_next_cell(&cursor, &cell);)
        if (match_heading(cell.contents, name))
            return true;
    return false;
}

static bool has_only_headings(pm_slice row, pm_slice headings, char delimiter)
{
    pm_csv_cursor cursor = pm_csv_start(row, delimiter);
    for (pm_csv_cell cell; pm_csv_next_cell(&cursor, &cell);)
        if (!has_heading(headings, delimiter, cell.contents))
            return false;
    return true;
}

/* Whether `next` says "text" right below a seeming header's "text", as a column of types does. */
static bool repeats_text_heading(const pm_csv_header *header, const pm_csv_row *next)
{
    const pm_csv_row row = pm_csv_read_row(&header->layout, header->row, true);
    const pm_slice cell = next->field[PM_FIELD_TEXT].contents;
    return cell.data && match_heading(cell, row.field[PM_FIELD_TEXT].contents) &&
           !pm_slice_equal(next->bytes, row.bytes);
}

/* Settles a row that could be either. A header has a row of its own width below it. */
static pm_csv_role judge_by_next_row(const pm_csv_header *header, pm_slice below, bool is_all)
{
    const bool is_long = below.size > LOOK_AHEAD_BYTES;
    const pm_slice rows =
        pm_slice_trim_start((pm_slice){below.data, PM_MIN(below.size, LOOK_AHEAD_BYTES)});
    const pm_csv_row next = pm_csv_read_row(&header->layout, rows, is_all && !is_long);
    if (!next.ended && !is_long && !is_all)
        return PM_CSV_UNSURE;
    const bool is_narrow = (next.ended || !is_long) && next.n_cells < header->layout.n_columns;
    return is_narrow || repeats_text_heading(header, &next) ? PM_CSV_DATA : PM_CSV_HEADER;
}

/*
 * Judges a later row that names a field, as far as it can be judged alone. The names prove nothing:
 * in the row `2,id,text,Halo`, "id" is a language and "text" is a type.
 */
static pm_csv_role judge_alone(const pm_csv_header *header, const pm_csv_layout *old,
                               pm_slice headings, const pm_csv_row *row)
{
    const char delimiter = old->delimiter;
    const pm_slice text = row->field[PM_FIELD_TEXT].contents;
    if (pm_slice_equal(pm_slice_trim(row->bytes), pm_slice_trim(headings)) ||
        (has_only_headings(row->bytes, headings, delimiter) &&
         has_only_headings(headings, row->bytes, delimiter)))
        return PM_CSV_HEADER;
    if (!pm_csv_is_names(row->bytes, delimiter))
        return PM_CSV_DATA;
    if (old->n_columns == 1) { /* Then the old header may have been a title that says "Text". */
        const bool may_be_header = !pm_csv_is_spaced(row->bytes, delimiter) &&
                                   (has_id(header) || all_look_like_headings(header));
        return may_be_header ? PM_CSV_UNSURE : PM_CSV_DATA;
    }
    if (!has_id(header))
        return PM_CSV_DATA;
    if (!text.data || row->n_filled > old->n_columns || has_heading(headings, delimiter, text))
        return PM_CSV_HEADER;
    const size_t id = old->column[PM_FIELD_ID], *column = header->layout.column;
    if (id != PM_NO_COLUMN && (id == column[PM_FIELD_ID] || id == column[PM_FIELD_TEXT]))
        return PM_CSV_UNSURE; /* As data, its id would be "id" or "text". */
    const pm_csv_row as_header = pm_csv_read_row(&header->layout, header->row, true);
    return looks_like_heading(text, &as_header) ? PM_CSV_UNSURE : PM_CSV_DATA;
}

pm_csv_role pm_csv_judge_row(pm_csv_layout *layout, pm_slice headings, const pm_csv_row *row,
                             pm_slice below, bool is_all, const pm_corpus_options *options)
{
    if (row->field[PM_FIELD_TEXT].contents.size > MAX_HEADING_BYTES ||
        row->field[PM_FIELD_TOKENS].contents.size > MAX_HEADING_BYTES ||
        !mentions_a_field(row->bytes, options))
        return PM_CSV_DATA;
    const pm_csv_header header = read_as_header(row->bytes, layout->delimiter, options);
    if (!header.row.data || header.is_ambiguous || header.layout.n_columns == 1)
        return PM_CSV_DATA;
    pm_csv_role role = judge_alone(&header, layout, headings, row);
    if (role == PM_CSV_UNSURE)
        role = judge_by_next_row(&header, below, is_all);
    if (role == PM_CSV_HEADER)
        *layout = header.layout;
    return role;
}

/*
 * Whether a seeming header belongs to a table that began above it: as a line of a quoted cell, or
 * as a row in which a column such as `type` says "text". A narrower row above it is a title. A row
 * as wide could be the real header, so this one must then name the id or be made of headings, and
 * both if that row is made of names.
 */
static bool is_data(const pm_csv_header *header, pm_slice above, pm_slice below, char delimiter)
{
    const pm_csv_layout layout = {.delimiter = delimiter};
    const size_t width = pm_csv_read_row(&layout, header->row, true).n_filled;
    const bool is_names = pm_csv_is_names(header->row, delimiter);
    const bool is_spaced = pm_csv_is_spaced(header->row, delimiter);
    const pm_csv_row next = pm_csv_read_row(&header->layout, below, true);
    const bool is_repeated = width > 1 && repeats_text_heading(header, &next);
    while (above.data < header->row.data) {
        const pm_csv_row row = pm_csv_take_row(&layout, &above, true);
        if (pm_slice_end(row.bytes) > header->row.data || (is_repeated && row.n_filled > 1))
            return true;
        if (width < 2 || row.n_filled < width)
            continue;
        const bool is_sentence = pm_csv_is_spaced(row.bytes, delimiter) && !is_spaced;
        const bool is_words = is_names && all_look_like_headings(header);
        const bool is_header = is_sentence                             ? has_id(header) || is_names
                               : pm_csv_is_names(row.bytes, delimiter) ? has_id(header) && is_words
                                                                       : has_id(header) || is_words;
        if (!is_header)
            return true;
    }
    return false;
}

/* Reads a row under whichever delimiter gives it the most columns. */
static pm_csv_header read_widest(pm_slice input, const char *delimiters,
                                 const pm_corpus_options *options)
{
    pm_csv_header widest = {0};
    for (; *delimiters; delimiters++) {
        const pm_csv_header header = read_as_header(input, *delimiters, options);
        if (header.row.data && header.layout.n_columns > widest.layout.n_columns)
            widest = header;
    }
    return widest;
}

/* Whether a seeming header is the last line of a title, as "Format,text" may be. */
static bool is_above_header(const pm_csv_header *header, pm_slice rest, const char *delimiters,
                            const pm_corpus_options *options)
{
    if (has_id(header))
        return false;
    pm_csv_header next = *header;
    const pm_csv_header widest = read_widest(rest, delimiters, options);
    if (header->layout.n_columns == 1 && widest.row.data) /* One cell shows no delimiter. */
        next.layout.delimiter = widest.layout.delimiter;
    const pm_csv_row row = pm_csv_read_row(&header->layout, rest, true);
    pm_csv_take_line(&rest);
    return pm_csv_judge_row(&next.layout, header->row, &row, rest, true, options) ==
               PM_CSV_HEADER &&
           has_id(&next) && next.layout.n_columns > header->layout.n_columns;
}

/* No header starts past the first lines, or past the last of them that mentions a field. */
static const char *end_of_search(pm_slice rest, const pm_corpus_options *options)
{
    const char *end = rest.data;
    for (int i = 0; i < MAX_ROWS_ABOVE_HEADER && rest.size > 0; i++)
        if (mentions_a_field(pm_csv_take_line(&rest), options))
            end = rest.data;
    return end;
}

pm_csv_header pm_csv_find_header(pm_slice start, char usual, const pm_corpus_options *options)
{
    char delimiters[1 + sizeof common_delimiters] = {pm_csv_declared_delimiter(start)};
    if (!delimiters[0]) {
        delimiters[0] = usual;
        memcpy(delimiters + 1, common_delimiters, sizeof common_delimiters);
    }
    const char *end = end_of_search(start, options);
    bool found_data = false;
    for (pm_slice rest = start; rest.data < end;) {
        const pm_slice input = rest, line = pm_csv_take_line(&rest);
        const bool ends_in_quotes = pm_slice_count(line, '"') % 2 == 1;
        if (!ends_in_quotes && !mentions_a_field(line, options))
            continue;
        pm_csv_header header = read_widest(input, delimiters, options);
        if (!header.row.data || is_above_header(&header, rest, delimiters, options))
            continue;
        const char *delimiter = delimiters;
        while (*delimiter && !is_data(&header, start, rest, *delimiter))
            delimiter++;
        header.is_first = pm_slice_trim_start(start).data >= input.data;
        if (!*delimiter)
            return header;
        found_data = true;
    }
    return (pm_csv_header){.only_in_data = found_data};
}
