#include "serve/framing.h"

#include "base/bytes.h"
#include "base/portable.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>

/* The line is at the front of the input. libevent does read the body of a GET. */
static bool check_method(pm_framing *framing, char *line, size_t size, struct evbuffer *input)
{
    static const char get[3] = {'G', 'E', 'T'};
    char *space = memchr(line, ' ', size);
    if (size == 0) /* Some clients end a body with one more line end. */
        return evbuffer_drain(input, line[0] == '\r' ? 2 : 1) == 0;
    if (!space || (size_t)(space - line) < sizeof get)
        return false;
    snprintf(framing->method, sizeof framing->method, "%.*s", (int)(space - line), line);
    memcpy(space - sizeof get, get, sizeof get);
    framing->place = PM_AT_HEADER;
    return evbuffer_drain(input, (size_t)(space - line) - sizeof get) == 0;
}

static bool check_header(pm_framing *framing, const char *line, size_t size)
{
    if (size == 0) {
        framing->place = framing->is_chunked ? PM_AT_CHUNK : PM_AT_END;
        return true;
    }
    const char *colon = memchr(line, ':', size);
    if (line[0] == ' ' || !colon)
        return line[0] == ' ' && framing->may_fold;
    const pm_slice name = pm_slice_between(line, colon);
    pm_slice value = pm_slice_between(colon + 1 + strspn(colon + 1, " "), line + size);
    while (value.size > 0 && value.data[value.size - 1] == ' ')
        value.size--;
    framing->may_fold = false;
    if (pm_slice_is_any_case(name, "Transfer-Encoding")) {
        const bool is_alone = !framing->is_chunked && !framing->has_length;
        framing->is_chunked = true;
        return is_alone && pm_slice_is_any_case(value, "chunked");
    }
    if (pm_slice_is_any_case(name, "Content-Length")) {
        if (framing->is_chunked || value.size == 0 ||
            strspn(value.data, "0123456789") != value.size)
            return false;
        const uint64_t length = strtoull(value.data, NULL, 10);
        const bool agrees = !framing->has_length || framing->length == length;
        framing->has_length = true;
        framing->length = length;
        return agrees;
    }
    framing->may_fold = true;
    return !memchr(name.data, ' ', name.size);
}

static bool check_chunk_size(pm_framing *framing, char *line, size_t size)
{
    if (!isxdigit((unsigned char)line[0]))
        return size == 0; /* The line end that follows a chunk's data. */
    char *end;
    framing->chunk_left = strtoull(line, &end, 16);
    if (*end == ';')
        *end = ' '; /* libevent ignores what follows a space. */
    if (framing->chunk_left == 0)
        framing->place = PM_AT_TRAILER;
    return true;
}

/* `size` leaves out the line's end, which follows it in memory. */
static bool check_line(pm_framing *framing, char *line, size_t size, struct evbuffer *input)
{
    for (size_t i = 0; i < size; i++) {
        if (line[i] == '\0' || line[i] == '\r')
            return false;
        if (line[i] == '\t')
            line[i] = ' ';
    }
    switch (framing->place) {
    case PM_AT_METHOD: return check_method(framing, line, size, input);
    case PM_AT_HEADER: return check_header(framing, line, size);
    case PM_AT_CHUNK: return check_chunk_size(framing, line, size);
    default:
        if (size == 0)
            framing->place = PM_AT_END;
        else if (line[0] != ' ')
            line[0] = '-'; /* libevent would take a trailer for a header of the same name. */
        return true;
    }
}

int pm_framing_check(pm_framing *framing, struct evbuffer *input)
{
    while (framing->place != PM_AT_END) {
        const size_t data = PM_MIN(framing->chunk_left, framing->unchecked);
        framing->chunk_left -= data;
        framing->unchecked -= data;
        if (framing->unchecked == 0)
            break;
        if (framing->unchecked > evbuffer_get_length(input))
            return HTTP_BADREQUEST; /* libevent has read on, so it frames the request otherwise. */
        const size_t start = evbuffer_get_length(input) - framing->unchecked;
        const size_t window = PM_MIN(framing->unchecked, (size_t)PM_MAX_HEAD_KIB << 10);
        char *front = (char *)evbuffer_pullup(input, (ev_ssize_t)(start + window));
        if (!front)
            return HTTP_SERVUNAVAIL;
        const int refusal = framing->place < PM_AT_CHUNK ? HTTP_BADREQUEST : HTTP_ENTITYTOOLARGE;
        char *line = front + start;
        const char *end = memchr(line, '\n', window);
        if (!end)
            return window < framing->unchecked ? refusal : 0;
        const size_t size = (size_t)(end - line);
        framing->unchecked -= size + 1;
        if (!check_line(framing, line, size - (size > 0 && end[-1] == '\r'), input))
            return refusal;
    }
    return 0;
}
