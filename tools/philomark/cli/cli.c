#include "cli/cli.h"

#include "base/error.h"
#include "base/files.h"
#include "base/utf8.h"
#include "cli/cores.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void say(const char *prefix, const char *format, va_list arguments)
{
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    pm_buffer line = {0};
    pm_write_printable(&line, pm_slice_of(message));
    const pm_slice safe = line.failed ? pm_slice_of("out of memory") : pm_buffer_slice(&line);
    fprintf(stderr, "philomark: %s%.*s\n", prefix, (int)safe.size, safe.data);
    pm_buffer_free(&line);
}

void pm_cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

void pm_cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
}

int pm_cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
    return PM_EXIT_FAILURE;
}

pm_status pm_cli_write(int descriptor, pm_slice bytes, const char *name, pm_error *error)
{
    const int cause = pm_write_all(descriptor, bytes.data, bytes.size);
    return cause ? pm_fail_io(error, cause, "write to", name) : PM_OK;
}

pm_status pm_cli_write_and_free(int descriptor, pm_buffer *text, const char *name, pm_error *error)
{
    const pm_status status = text->failed
                                 ? pm_fail_memory(error)
                                 : pm_cli_write(descriptor, pm_buffer_slice(text), name, error);
    pm_buffer_free(text);
    return status;
}

static bool have_same_inode(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static const char *folder_of(const char *path, char room[PATH_MAX])
{
    snprintf(room, PATH_MAX, "%s", path);
    return dirname(room);
}

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool pm_cli_same_file(const char *a, const char *b)
{
    char rooms[2][PATH_MAX];
    return have_same_inode(a, b) ||
           (strcmp(name_of(a), name_of(b)) == 0 &&
            have_same_inode(folder_of(a, rooms[0]), folder_of(b, rooms[1])));
}

pm_status pm_cli_check_writable(const char *path, pm_error *error)
{
    char room[PATH_MAX];
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        return pm_fail_io(error, EISDIR, "write", path);
    const bool is_new = lstat(path, &file) != 0 && errno == ENOENT && name_of(path)[0];
    if (is_new ? access(folder_of(path, room), W_OK | X_OK) : access(path, W_OK))
        return pm_fail_io(error, errno, "write", path);
    return PM_OK;
}

pm_status pm_cli_open_corpus(pm_operands paths, const pm_corpus_options *options,
                             pm_corpus **corpus, pm_error *error)
{
    PM_TRY(pm_corpus_open(paths.items, paths.count, options, corpus, error));
    if (paths.count == 0 && isatty(STDIN_FILENO))
        pm_cli_note("reading from the terminal; end the text with Ctrl-D");
    return PM_OK;
}

void pm_cli_announce(void *unused, const char *source, const char *choice)
{
    (void)unused;
    pm_cli_note("%s: %s", pm_source_name(source), choice);
}

double pm_cli_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

size_t pm_cli_threads(uint64_t requested)
{
    return requested > 0 ? (size_t)requested : pm_usable_cores();
}
