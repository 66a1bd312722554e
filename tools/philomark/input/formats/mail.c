/* Mail that the converter has not read. It is one text, unless its encoding hides the words. */
#include "input/document_kinds.h"

#include "input/formats/csv_cells.h"

#include <ctype.h>

/* Past one byte in this many, the escapes of quoted-printable leave too few words whole. */
enum { BYTES_PER_ESCAPE = 20 };

/* The value of the next header that names an encoding, or absent. */
static pm_slice take_encoding(pm_slice *mail)
{
    static const char header[] = "Content-Transfer-Encoding:";
    const size_t size = strlen(header);
    while (mail->size > 0) {
        const pm_slice line = pm_csv_take_line(mail);
        if (line.size >= size && pm_slice_is_any_case((pm_slice){line.data, size}, header))
            return pm_slice_trim(pm_slice_after(line, size));
    }
    return (pm_slice){0};
}

static pm_likeness recognize(const pm_file_start *start)
{
    pm_slice mail = start->bytes;
    size_t size = 0;
    while (size < mail.size && (isalnum(pm_bytes(mail)[size]) || mail.data[size] == '-'))
        size++;
    const bool opens_alike =
        pm_slice_starts(mail, "From ") || pm_slice_starts(pm_slice_after(mail, size), ":");
    return opens_alike && take_encoding(&mail).data ? PM_ALL_RECORDS : PM_UNLIKE;
}

static bool is_encoded(pm_slice mail)
{
    const bool has_many_escapes = pm_slice_count(mail, '=') > mail.size / BYTES_PER_ESCAPE;
    for (pm_slice encoding; (encoding = take_encoding(&mail)).data;)
        if (pm_slice_is_any_case(encoding, "base64") ||
            (has_many_escapes && pm_slice_is_any_case(encoding, "quoted-printable")))
            return true;
    return false;
}

static void parse(pm_record_reader *reader, pm_parse_input input)
{
    if (is_encoded(input.bytes))
        pm_record_refuse(reader,
                         "this is encoded mail, which needs the suffix .eml or .mbox and the "
                         "converter: " PM_INSTALL_DOCUMENTS);
    else
        pm_parse_text(reader, input);
}

const pm_format pm_mail_format = {
    .name = "text", .recognize = recognize, .split = pm_split_whole, .parse = parse};
