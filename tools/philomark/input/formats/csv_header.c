#include "input/formats/csv_header.h"

#include <ctype.h>

enum { MAX_ROWS_ABOVE_HEADER = 50, MAX_HEADING_BYTES = 64 };

typedef enum match { NO_MATCH, LOOSE_MATCH, EXACT_MATCH } match;

#define COMMON_DELIMITERS ",;\t|"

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
                               pm_slice_of(options->id_field),
                               pm_slice_of(options->group_field ? options->group_field : "")};
    match best[PM_FIELD_COUNT] = {0};
    bool tied[PM_FIELD_COUNT] = {0};
    pm_csv_header header = {
        .layout = {delimiter, .column = {PM_NO_COLUMN, PM_NO_COLUMN, PM_NO_COLUMN, PM_NO_COLUMN}}};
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
    header.layout.has_two_groups = tied[PM_FIELD_GROUP];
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

static bool has_id(const pm_csv_header *header)
{
    const size_t *column = header->layout.column;
    return column[PM_FIELD_ID] != PM_NO_COLUMN && column[PM_FIELD_ID] != column[PM_FIELD_TEXT];
}

/* A digit below a cell that says "id" shows it to be a heading, and not a language. */
static bool has_digit_in_id(const pm_csv_row *row)
{
    const pm_slice id = row->field[PM_FIELD_ID].contents;
    for (size_t i = 0; i < id.size; i++)
        if (pm_is_digit(id.data[i]))
            return true;
    return false;
}

/*
 * A title is narrower than the header. A row as wide rather starts a table in which a column such
 * as `type` says "text", unless two of three signs speak against that.
 */
static bool may_be_title(const pm_csv_row *row, const pm_csv_header *header, char delimiter)
{
    const size_t width =
        pm_csv_read_row(&(pm_csv_layout){.delimiter = delimiter}, header->row, true).n_filled;
    if (width < 2 || row->n_filled < width)
        return true;
    const bool is_date_or_sentence =
        !pm_csv_is_names(row->bytes, delimiter) ||
        (pm_csv_is_spaced(row->bytes, delimiter) && !pm_csv_is_spaced(header->row, delimiter));
    return pm_csv_is_names(header->row, delimiter) &&
           is_date_or_sentence + has_id(header) + (width == 2) >= 2;
}

/* Whether the next row says "text" in the same column, as a column of types does. */
static bool recurs(const pm_csv_header *header, const pm_csv_row *next)
{
    const pm_csv_row own = pm_csv_read_row(&header->layout, header->row, true);
    const pm_slice text = next->field[PM_FIELD_TEXT].contents;
    return text.data && match_heading(text, own.field[PM_FIELD_TEXT].contents) &&
           !pm_slice_equal(next->bytes, own.bytes);
}

/* Whether a seeming header is a row, or a line of a quoted cell, of a table with no such header. */
static bool is_data(const pm_csv_header *header, pm_slice above, pm_slice below, char delimiter)
{
    const size_t width = header->layout.n_columns;
    const pm_csv_row next = pm_csv_read_row(&header->layout, below, true);
    const bool is_sentence = width > 1 && next.n_cells != width && !has_id(header) &&
                             pm_csv_is_spaced(header->row, header->layout.delimiter);
    if (!has_id(header) && !pm_csv_is_names(header->row, header->layout.delimiter) &&
        recurs(header, &next))
        return true;
    while (above.data < header->row.data) {
        const pm_csv_row row =
            pm_csv_take_row(&(pm_csv_layout){.delimiter = delimiter}, &above, true);
        if (pm_slice_end(row.bytes) > header->row.data)
            return true;
        if (row.n_filled == 0 || has_digit_in_id(&next))
            continue;
        if (is_sentence || (row.n_filled > 1 && recurs(header, &next)) ||
            !may_be_title(&row, header, delimiter))
            return true;
    }
    return false;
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
    const char declared[] = {pm_csv_declared_delimiter(start), '\0'};
    const char *delimiters = declared[0] ? declared : usual == '\t' ? "\t,;|" : COMMON_DELIMITERS;
    bool found_data = false;
    const char *end = end_of_search(start, options);
    for (pm_slice rest = start; rest.data < end;) {
        const pm_slice input = rest, line = pm_csv_take_line(&rest);
        const bool ends_in_quotes = pm_slice_count(line, '"') % 2 == 1;
        if (!ends_in_quotes && !mentions_a_field(line, options))
            continue;
        pm_csv_header header = read_widest(input, delimiters, options);
        if (!header.row.data)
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

static bool has_heading(pm_slice headings, char delimiter, pm_slice name)
{
    pm_csv_cursor cursor = pm_csv_start(headings, delimiter);
    for (pm_csv_cell cell; pm_csv_next_cell(&cursor, &cell);)
        if (match_heading(cell.contents, name) || (cell.contents.size == 0 && name.size == 0))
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

/*
 * Whether a later row that names a field makes no sense as data. The names alone prove nothing: in
 * `bob,id,text,Halo`, "id" is a language and "text" is a type.
 */
static bool cannot_be_data(const pm_csv_row *row, const pm_csv_header *header,
                           const pm_csv_layout *old, pm_slice headings)
{
    const char delimiter = old->delimiter;
    const size_t scored =
        old->column[PM_FIELD_TEXT] == PM_NO_COLUMN ? PM_FIELD_TOKENS : PM_FIELD_TEXT;
    const pm_slice id = row->field[PM_FIELD_ID].contents, answer = row->field[scored].contents;
    if (pm_slice_equal(pm_slice_trim(row->bytes), pm_slice_trim(headings)) ||
        (has_only_headings(row->bytes, headings, delimiter) &&
         has_only_headings(headings, row->bytes, delimiter)))
        return true;
    if (!pm_csv_is_names(row->bytes, delimiter))
        return false;
    if (id.size > 0 && has_heading(headings, delimiter, id))
        return true;
    return has_id(header) && (!answer.data || row->n_filled > old->n_columns ||
                              (answer.size > 0 && has_heading(headings, delimiter, answer)));
}

/* A row that fits as either is a header if the next fits it alone: by a new width, or by an id. */
static pm_csv_role judge_by_next_row(const pm_csv_header *header, const pm_csv_layout *old,
                                     pm_slice below, bool is_all)
{
    pm_csv_take_line(&below);
    const pm_csv_row next = pm_csv_read_row(&header->layout, below, is_all);
    if (!next.ended && !is_all)
        return PM_CSV_UNSURE;
    const size_t width = header->layout.n_columns;
    const bool is_clear =
        has_digit_in_id(&next) || (width != old->n_columns && !recurs(header, &next));
    return is_clear && next.n_cells == width ? PM_CSV_HEADER : PM_CSV_DATA_LIKE_HEADER;
}

pm_csv_role pm_csv_judge_row(pm_csv_layout *layout, pm_slice headings, const pm_csv_row *row,
                             pm_slice below, bool is_all, const pm_corpus_options *options)
{
    if (row->field[PM_FIELD_TEXT].contents.size > MAX_HEADING_BYTES ||
        row->field[PM_FIELD_TOKENS].contents.size > MAX_HEADING_BYTES ||
        !mentions_a_field(row->bytes, options))
        return PM_CSV_DATA;
    const bool is_one_column = layout->n_columns == 1; /* Its header showed no delimiter. */
    pm_csv_header header = is_one_column ? read_widest(row->bytes, COMMON_DELIMITERS, options)
                                         : read_as_header(row->bytes, layout->delimiter, options);
    const char delimiter = header.layout.delimiter;
    if (!header.row.data || header.is_ambiguous)
        return PM_CSV_DATA;
    if (header.layout.n_columns == 1)
        return is_one_column ? PM_CSV_DATA_LIKE_HEADER : PM_CSV_DATA;
    header.layout.quotes_are_text = layout->quotes_are_text;

    pm_csv_role role = PM_CSV_DATA_LIKE_HEADER;
    if (!is_one_column && cannot_be_data(row, &header, layout, headings))
        role = PM_CSV_HEADER;
    else if (!pm_csv_is_names(row->bytes, delimiter) ||
             (is_one_column && pm_csv_is_spaced(row->bytes, delimiter)))
        role = PM_CSV_DATA;
    else if (is_one_column || has_id(&header))
        role = judge_by_next_row(&header, layout, below, is_all);
    if (role == PM_CSV_HEADER)
        *layout = header.layout;
    return role;
}
