#include "input/converter.h"

#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "input/process/python.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_TO_START = 60 };

static bool has_failed(const pm_converter *converter)
{
    return converter->failure.message[0] != '\0';
}

/* Returns the status of the process. */
static int stop(pm_converter *converter)
{
    converter->is_replying = false;
    converter->bytes_left = 0;
    converter->line = converter->reply.waiting = (pm_slice){0};
    return pm_child_stop(&converter->child);
}

void pm_converter_stop(pm_converter *converter)
{
    stop(converter);
}

static void reject_reply(pm_converter *converter)
{
    stop(converter);
    pm_explain(&converter->failure, "the converter's reply makes no sense; is the Python package "
                                    "of the same release as the command?");
}

bool pm_converter_is_ready(const pm_converter *converter, int milliseconds)
{
    if (!converter->child.id || converter->reply.waiting.size > 0)
        return true;
    struct pollfd socket = {.fd = converter->child.socket, .events = POLLIN};
    int count;
    while ((count = poll(&socket, 1, milliseconds)) < 0 && errno == EINTR)
        continue;
    return count != 0;
}

static size_t receive(void *source, char *out, size_t room)
{
    pm_converter *converter = source;
    ssize_t size;
    while ((size = recv(converter->child.socket, out, room, 0)) < 0 && errno == EINTR)
        continue;
    if (size < 0 && errno == EAGAIN)
        pm_explain(&converter->failure,
                   "the converter was stopped at the time limit of %" PRIu64
                   " s, which --document-timeout raises",
                   converter->seconds);
    return size < 0 ? 0 : (size_t)size;
}

static void set_patience(pm_converter *converter, uint64_t seconds)
{
    const struct timeval limit = {.tv_sec = (time_t)seconds};
    setsockopt(converter->child.socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    converter->seconds = seconds;
}

/* Adds to the bytes that wait. If none come, the process is stopped and `failure` says why. */
static bool await_reply(pm_converter *converter)
{
    if (pm_queue_refill(&converter->reply))
        return true;
    const int status = stop(converter);
    if (!has_failed(converter))
        pm_explain(&converter->failure,
                   "the converter crashed (%s %d); the document may be damaged, or too big for the "
                   "memory",
                   WIFSIGNALED(status) ? "signal" : "exit status",
                   WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return false;
}

/* Makes sure that `line` holds an object. False after a failure. */
static bool await_line(pm_converter *converter)
{
    pm_slice *waiting = &converter->reply.waiting;
    while (converter->child.id && !converter->line.data) {
        const char *end = waiting->size > 0 ? memchr(waiting->data, '\n', waiting->size) : NULL;
        if (!end && waiting->size < sizeof converter->reply.data) {
            await_reply(converter);
            continue;
        }
        pm_json_cursor cursor =
            pm_json_start(pm_slice_between(waiting->data, end ? end : waiting->data));
        converter->line = pm_json_value(&cursor);
        if (end && pm_json_is(converter->line, '{'))
            *waiting = pm_slice_between(end + 1, pm_slice_end(*waiting));
        else
            reject_reply(converter);
    }
    return converter->line.data != NULL;
}

static pm_slice take_line(pm_converter *converter)
{
    const pm_slice line = converter->line;
    converter->line = (pm_slice){0};
    return line;
}

/* Takes up to `room` bytes of the current part; none at its end. */
static pm_slice take_bytes(pm_converter *converter, size_t room)
{
    while (converter->bytes_left == 0 && await_line(converter) &&
           pm_json_is_number(pm_json_get(converter->line, "size")))
        converter->bytes_left = strtoull(pm_json_get(take_line(converter), "size").data, NULL, 10);
    pm_slice *waiting = &converter->reply.waiting;
    if (converter->bytes_left == 0 || (waiting->size == 0 && !await_reply(converter)))
        return pm_slice_of("");
    const pm_slice bytes = {waiting->data,
                            PM_MIN(PM_MIN(room, waiting->size), converter->bytes_left)};
    *waiting = pm_slice_after(*waiting, bytes.size);
    converter->bytes_left -= bytes.size;
    return bytes;
}

size_t pm_converter_read(pm_converter *converter, char *out, size_t room, pm_error *fault)
{
    const pm_slice bytes = take_bytes(converter, room);
    memcpy(out, bytes.data, bytes.size);
    if (has_failed(converter)) {
        *fault = converter->failure;
        converter->failure.message[0] = '\0';
    }
    return bytes.size;
}

/* False if this Python has no converter. If it cannot be tried, that is a failure. */
static bool try_python(pm_converter *converter, const char *python,
                       const pm_corpus_options *options)
{
    char limit[24];
    snprintf(limit, sizeof limit, "%" PRIu64, options->max_record_bytes);
    const char *encoding_flag = options->encoding ? "--encoding" : NULL;
    const char *const words[] = {
        python, "-m",          "philomark.convert", "--serve", "--max-record-size",
        limit,  encoding_flag, options->encoding,   NULL};
    const char *const settings[] = {"PYTHONSAFEPATH=1", options->python_path, NULL};
    const int cause = pm_child_start(&converter->child, words, settings);
    if (cause) {
        pm_explain(&converter->failure, "cannot start the converter: %s", strerror(cause));
        return true;
    }
    converter->reply.read = receive;
    converter->reply.source = converter;
    converter->reply.ended = false;
    set_patience(converter, SECONDS_TO_START);
    if (await_line(converter) && pm_slice_is(pm_json_get(take_line(converter), "converter"), "1")) {
        set_patience(converter, options->document_seconds);
        return true;
    }
    stop(converter);
    converter->failure.message[0] = '\0';
    return false;
}

static bool find_and_start(pm_converter *converter, const pm_corpus_options *options)
{
    char path[PATH_MAX];
    if (options->python)
        return try_python(converter, options->python, options);
    return (pm_python_beside_program(path) && try_python(converter, path, options)) ||
           (pm_python_on_path(path) && try_python(converter, path, options));
}

/* The path is made absolute, but its links stay: their targets may have no suffix. */
static void send_path(pm_converter *converter, const char *path)
{
    char folder[PATH_MAX] = "", request[2 * PATH_MAX];
    if (path[0] != '/' && !getcwd(folder, sizeof folder)) {
        pm_explain(&converter->failure, "cannot find the current folder: %s", strerror(errno));
        return;
    }
    snprintf(request, sizeof request, "%s%s%s", folder, folder[0] ? "/" : "", path);
    send(converter->child.socket, request, strlen(request) + 1, MSG_NOSIGNAL);
    converter->is_replying = true;
}

void pm_converter_ask(pm_converter *converter, const char *path, const pm_corpus_options *options)
{
    /* Between documents it has nothing to say, unless it has died. */
    if (converter->is_replying || pm_converter_is_ready(converter, 0))
        stop(converter);
    converter->failure.message[0] = '\0';
    if (!converter->child.id && !converter->is_missing)
        converter->is_missing = !find_and_start(converter, options);
    if (converter->is_missing)
        pm_explain(&converter->failure, "reading this document needs the converter: %s",
                   PM_INSTALL_DOCUMENTS);
    else if (!has_failed(converter))
        send_path(converter, path);
}

static void copy_string(pm_slice line, const char *name, char *out, size_t room)
{
    const pm_slice value = pm_json_get(line, name);
    pm_buffer text = {0};
    if (pm_json_is(value, '"'))
        pm_json_unquote(value, &text);
    const pm_slice start = {pm_buffer_slice(&text).data, PM_MIN(text.size, room - 1)};
    snprintf(out, room, "%.*s", (int)pm_utf8_valid_prefix(start), start.data);
    pm_buffer_free(&text);
}

/* False if the line starts no part. */
static bool read_part(pm_slice line, pm_part *part)
{
    char format[16];
    copy_string(line, "format", format, sizeof format);
    part->format = pm_format_called(format);
    copy_string(line, "part", part->name, sizeof part->name);
    copy_string(line, "id", part->id, sizeof part->id);
    copy_string(line, "note", part->note, sizeof part->note);
    copy_string(line, "error", part->problem, sizeof part->problem);
    part->needs_install = pm_slice_is(pm_json_get(line, "missing"), "true");
    return part->format || part->note[0] || part->problem[0];
}

const pm_part *pm_converter_next(pm_converter *converter)
{
    pm_part *part = &converter->part;
    *part = (pm_part){0};
    while (converter->is_replying && take_bytes(converter, SIZE_MAX).size > 0)
        continue;
    if (converter->is_replying) {
        const pm_slice line = take_line(converter);
        if (read_part(line, part))
            return part;
        converter->is_replying = false;
        if (pm_json_get(line, "fresh").data)
            stop(converter);
        else if (!pm_slice_is(line, "{}"))
            reject_reply(converter);
    }
    if (!has_failed(converter))
        return NULL;
    *part = (pm_part){.needs_install = converter->is_missing};
    snprintf(part->problem, sizeof part->problem, "%s", converter->failure.message);
    converter->failure.message[0] = '\0';
    return part;
}
