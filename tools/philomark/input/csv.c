#include "input/csv.h"

#include <ctype.h>

enum { MAX_ROWS_ABOVE_HEADER = 50, MAX_HEADING_BYTES = 64, ROWS_TO_SAMPLE = 3 };

typedef struct cell_reader {
    const char *at; /* After a cell is read: at its delimiter, its line end or `end`. */
    const char *end;
    char delimiter;
    bool is_all;
    const char *fault;
} cell_reader;

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* The first `delimiter` or line end, or `end`. */
static const char *find_cell_end(const char *at, const char *end, char delimiter)
{
    while (at < end && *at != delimiter && !is_line_end(*at))
        at++;
    return at;
}

static const char *find_closing_quote(const char *at, const char *end)
{
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

static pm_cell read_cell(cell_reader *reader)
{
    const char *start = reader->at, *end = reader->end;
    const char *opening = skip_spaces(start, end);
    if (opening < end && *opening == '"') {
        const char *closing = find_closing_quote(opening + 1, end);
        if (!closing && !reader->is_all) {
            reader->at = end;
            return (pm_cell){pm_slice_between(opening + 1, end), true};
        }
        reader->at = closing ? skip_spaces(closing + 1, end) : end;
        if (closing && find_cell_end(reader->at, end, reader->delimiter) == reader->at)
            return (pm_cell){pm_slice_between(opening + 1, closing), true};

        /* Much TSV is never quoted, so there a stray quote is part of the text. */
        if (reader->delimiter != '\t') {
            reader->fault =
                closing ? "a quoted cell is not closed, or holds a quote that is not doubled"
                        : "a quoted cell is never closed";
            reader->at = find_cell_end(opening, end, '\n');
            return (pm_cell){pm_slice_between(start, reader->at), false};
        }
    }
    reader->at = find_cell_end(start, end, reader->delimiter);
    return (pm_cell){pm_slice_between(start, reader->at), false};
}

static bool take_delimiter(cell_reader *reader)
{
    const bool found = reader->at < reader->end && *reader->at == reader->delimiter;
    reader->at += found;
    return found;
}

static cell_reader start_row(pm_slice input, char delimiter, bool is_all)
{
    return (cell_reader){input.data, pm_slice_end(input), delimiter, is_all, NULL};
}

static pm_slice first_line(pm_slice input)
{
    return pm_slice_between(input.data, find_cell_end(input.data, pm_slice_end(input), '\n'));
}

static pm_slice next_line(pm_slice input)
{
    const char *at = pm_slice_end(first_line(input));
    while (at < pm_slice_end(input) && is_line_end(*at))
        at++;
    return pm_slice_between(at, pm_slice_end(input));
}

static pm_row read_row(const pm_table *table, pm_slice input, bool is_all)
{
    cell_reader reader = start_row(input, table->delimiter, is_all);
    pm_row row = {0};
    do {
        const pm_cell cell = read_cell(&reader);
        for (size_t i = 0; i < PM_FIELD_COUNT; i++)
            if (table->column[i] == row.n_cells)
                row.field[i] = cell;
        row.n_cells++;
        if (pm_slice_trim_start(cell.contents).size > 0)
            row.n_filled = row.n_cells;
    } while (take_delimiter(&reader));
    row.size = (size_t)(reader.at - input.data);
    row.ended = reader.at < reader.end;
    row.fault = reader.fault;
    return row;
}

/* The first cell of a line of TSV without its last digits; absent if it ends in none. */
static pm_slice serial_stem(pm_slice line)
{
    const char *end = find_cell_end(line.data, pm_slice_end(line), '\t'), *at = end;
    while (at > line.data && pm_is_digit(at[-1]))
        at--;
    return at < end ? pm_slice_between(line.data, at) : (pm_slice){0};
}

/* Whether each of several lines is a whole row of TSV, numbered as the first is. */
static bool lines_are_rows(const pm_table *table, pm_slice lines)
{
    if (table->n_columns < 2 || !memchr(lines.data, '\n', lines.size))
        return false;
    const pm_slice first = serial_stem(lines);
    for (; lines.size > 0; lines = next_line(lines)) {
        const pm_slice stem = serial_stem(lines);
        if (!stem.data || !first.data || !pm_slice_equal(stem, first) ||
            pm_slice_count(first_line(lines), '\t') != table->n_columns - 1)
            return false;
    }
    return true;
}

pm_row pm_csv_row(const pm_table *table, pm_slice input, bool is_all)
{
    pm_row row = read_row(table, input, is_all);
    /* In TSV that is never quoted, a quotation may open in one row and close in a later one. */
    if (table->delimiter == '\t' && (row.ended || is_all) &&
        lines_are_rows(table, (pm_slice){input.data, row.size})) {
        row = read_row(table, first_line(input), true);
        row.ended = true;
    }
    return row;
}

void pm_csv_unquote(pm_cell cell, pm_buffer *out)
{
    pm_slice rest = cell.contents;
    for (const char *quote; cell.quoted && (quote = memchr(rest.data, '"', rest.size));) {
        const size_t through = (size_t)(quote - rest.data) + 1;
        pm_buffer_append(out, rest.data, through);
        rest = pm_slice_after(rest, through + 1);
    }
    pm_buffer_append(out, rest.data, rest.size);
}

static int fold(char c)
{
    return c == ' ' || c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* 2 if a heading is the field's name, 1 if it is but for case and separators, else 0. */
static int claim(pm_slice heading, const char *field)
{
    const pm_slice name = pm_slice_trim(pm_slice_of(field));
    heading = pm_slice_trim(heading);
    if (name.size == 0 || name.size != heading.size)
        return 0;
    for (size_t i = 0; i < name.size; i++)
        if (fold(name.data[i]) != fold(heading.data[i]))
            return 0;
    return pm_slice_equal(name, heading) ? 2 : 1;
}

static bool mentions(pm_slice line, const char *field)
{
    const pm_slice name = pm_slice_trim(pm_slice_of(field));
    for (size_t i = 0; name.size > 0 && i + name.size <= line.size; i++) {
        const pm_slice part = {line.data + i, name.size};
        const int ends_differ =
            (part.data[0] ^ name.data[0]) | (pm_slice_end(part)[-1] ^ pm_slice_end(name)[-1]);
        if ((ends_differ & ~('a' ^ 'A')) == 0 && claim(part, field))
            return true;
    }
    return false;
}

/* Rules out most lines of prose cheaply. After an open quote the row goes on in the next line. */
static bool may_start_header(pm_slice line, const pm_corpus_options *options)
{
    return mentions(line, options->text_field) || mentions(line, options->tokens_field) ||
           pm_slice_count(line, '"') % 2 == 1;
}

/* Reads one line as a header. */
static pm_header try_header(pm_slice input, char delimiter, const pm_corpus_options *options)
{
    const char *const fields[] = {options->text_field, options->tokens_field, options->id_field};
    int best[PM_FIELD_COUNT] = {0};
    bool tied[PM_FIELD_COUNT] = {0};
    pm_header header = {.table = {delimiter, 0, {PM_NO_COLUMN, PM_NO_COLUMN, PM_NO_COLUMN}}};
    cell_reader reader = start_row(input, delimiter, true);
    do {
        const pm_cell cell = read_cell(&reader);
        for (size_t i = 0; i < PM_FIELD_COUNT; i++) {
            const int strength = claim(cell.contents, fields[i]);
            if (strength == 0 || strength < best[i])
                continue;
            tied[i] = strength == best[i];
            best[i] = strength;
            header.table.column[i] = tied[i] ? header.table.column[i] : header.table.n_columns;
        }
        header.table.n_columns++;
    } while (take_delimiter(&reader));

    if (!reader.fault && (best[PM_FIELD_TEXT] || best[PM_FIELD_TOKENS]))
        header.row = pm_slice_between(input.data, reader.at);
    header.ambiguous = tied[PM_FIELD_TEXT] || tied[PM_FIELD_TOKENS];
    return header;
}

bool pm_csv_take_new_header(pm_table *table, const pm_row *row, pm_slice bytes,
                            const pm_corpus_options *options)
{
    if (row->field[PM_FIELD_TEXT].contents.size > MAX_HEADING_BYTES ||
        row->field[PM_FIELD_TOKENS].contents.size > MAX_HEADING_BYTES)
        return false;
    const pm_header header = try_header(bytes, table->delimiter, options);
    if (!header.row.data || header.ambiguous || header.table.column[PM_FIELD_ID] == PM_NO_COLUMN ||
        header.table.column[PM_FIELD_ID] == header.table.column[PM_FIELD_TEXT])
        return false;
    *table = header.table;
    return true;
}

/* The delimiter that Excel's `sep=;` line names, or NUL. */
static char declared_delimiter(pm_slice line)
{
    if (pm_slice_starts(line, "\""))
        line = pm_slice_after(line, 1);
    if (line.size < 5 || claim((pm_slice){line.data, 4}, "sep=") == 0)
        return '\0';
    const char delimiter = line.data[4];
    return ispunct((unsigned char)delimiter) || delimiter == '\t' ? delimiter : (char)'\0';
}

/* Prose can hold ", text," too. It has a space after each comma, and no id. */
static bool reads_as_sentence(const pm_header *header)
{
    const pm_slice row = header->row;
    const char delimiter = header->table.delimiter;
    if (header->table.column[PM_FIELD_ID] != PM_NO_COLUMN)
        return false;
    for (size_t i = 0; i + 1 < row.size; i++)
        if (row.data[i] == delimiter && (delimiter == '\t' || row.data[i + 1] != ' '))
            return false;
    return true;
}

/* Whether there are `least` rows below the header, and the first have as many cells as it has. */
static bool rows_match(const pm_header *header, const char *end, size_t least)
{
    const size_t n_columns = header->table.n_columns;
    pm_slice rest = pm_slice_between(pm_slice_end(header->row), end);
    size_t n_rows = 0;
    while (n_rows < ROWS_TO_SAMPLE && (rest = next_line(rest)).size > 0) {
        const pm_row row = pm_csv_row(&header->table, rest, false);
        if (row.n_filled > 0 && (row.n_cells < n_columns || row.n_filled > n_columns))
            return !row.ended && n_rows >= least;
        n_rows += row.n_filled > 0;
        rest = pm_slice_after(rest, row.size);
    }
    return n_rows >= least;
}

static bool holds_number(pm_slice row, char delimiter)
{
    cell_reader reader = start_row(row, delimiter, true);
    do {
        const pm_slice cell = pm_slice_trim_start(read_cell(&reader).contents);
        if (cell.size > 0 && pm_is_digit(cell.data[0]))
            return true;
    } while (take_delimiter(&reader));
    return false;
}

/*
 * Whether a seeming header is part of a table that began above it: a line of a quoted cell, or a
 * row in which a column such as `type` says "text".
 */
static bool is_data(const pm_header *header, pm_slice rest, const pm_corpus_options *options)
{
    const pm_table *table = &header->table;
    bool is_below_full_row = false, recurs = false;
    for (int i = 0; i < MAX_ROWS_ABOVE_HEADER && rest.size > 0; i++) {
        const pm_row row = pm_csv_row(table, rest, true);
        const pm_slice bytes = {rest.data, row.size}, text = row.field[PM_FIELD_TEXT].contents;
        if (bytes.data < header->row.data && pm_slice_end(bytes) > header->row.data)
            return true;
        is_below_full_row |= bytes.data < header->row.data && row.n_filled == table->n_columns;
        recurs |= text.data && claim(text, options->text_field) &&
                  !pm_slice_equal(pm_slice_trim(bytes), pm_slice_trim(header->row));
        rest = next_line(pm_slice_after(rest, row.size));
    }
    return is_below_full_row && table->n_columns > 1 &&
           table->column[PM_FIELD_ID] == PM_NO_COLUMN &&
           (recurs || holds_number(header->row, table->delimiter));
}

pm_header pm_csv_find_header(pm_slice start, char usual, const pm_corpus_options *options)
{
    const char declared = declared_delimiter(start);
    const char guesses[] = {usual, ',', ';', '\t', '|'};
    const char *delimiters = declared ? &declared : guesses;
    const size_t n_delimiters = declared ? 1 : sizeof guesses;

    pm_header found = {0};
    pm_slice rest = start;
    for (int i = 0; i < MAX_ROWS_ABOVE_HEADER && rest.size > 0 && !found.row.data; i++) {
        const pm_slice row = rest;
        rest = next_line(row);
        if (!may_start_header(pm_slice_between(row.data, rest.data), options))
            continue;
        for (size_t d = 0; d < n_delimiters; d++) {
            const pm_header header = try_header(row, delimiters[d], options);
            if (header.row.data && header.table.n_columns > found.table.n_columns)
                found = header;
        }
        if (found.row.data && i > 0 && is_data(&found, start, options))
            found = (pm_header){0};
    }
    if (found.row.data) {
        const bool is_first = pm_slice_trim_start(start).data >= found.row.data;
        found.plausible = declared || (!reads_as_sentence(&found) &&
                                       (is_first || rows_match(&found, pm_slice_end(start), 1)));
    }
    return found;
}

/* Reads the first line as headings of any name: several, short, and not spaced as prose is. */
static pm_header try_any_header(pm_slice input, char delimiter)
{
    pm_header header = {.table = {delimiter, 0, {PM_NO_COLUMN, PM_NO_COLUMN, PM_NO_COLUMN}}};
    cell_reader reader = start_row(first_line(input), delimiter, true);
    do {
        const pm_slice heading = read_cell(&reader).contents;
        if (heading.size == 0 || heading.size > MAX_HEADING_BYTES || heading.data[0] == ' ' ||
            pm_is_digit(heading.data[0]))
            return header;
        header.table.n_columns++;
    } while (take_delimiter(&reader));
    header.row = pm_slice_between(input.data, reader.at);
    header.plausible = !reader.fault && header.table.n_columns > 1;
    return header;
}

bool pm_csv_is_some_table(pm_slice start)
{
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        const pm_header header = try_any_header(start, *delimiter);
        if (header.plausible && rows_match(&header, pm_slice_end(start), 2))
            return true;
    }
    return declared_delimiter(start) != '\0';
}
