#include "input/inputs.h"

#include "base/error.h"
#include "base/files.h"
#include "config/redact.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef PM_ARRAY(struct stat) file_set;

typedef struct input_search {
    const pm_corpus_options *options;
    pm_inputs inputs;
    file_set outputs; /* Those that exist. */
    file_set reserved;
    bool out_of_memory;
} input_search;

/* The folders that lead to the one being listed, to notice a link back into them. */
typedef struct ancestor {
    const struct stat *status;
    const struct ancestor *parent;
} ancestor;

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_among(const file_set *files, const struct stat *status)
{
    for (size_t i = 0; i < files->count; i++)
        if (same_file(&files->items[i], status))
            return true;
    return false;
}

static pm_status add_output(input_search *search, const char *name, const struct stat *status,
                            pm_error *error)
{
    if (is_among(&search->reserved, status))
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "%s is a key or belongs to the config, so it cannot be an output", name);
    if (S_ISREG(status->st_mode))
        search->out_of_memory |= !PM_PUSH(search->outputs, *status);
    return PM_OK;
}

static pm_status find_files_to_leave_out(input_search *search, pm_error *error)
{
    const pm_corpus_options *options = search->options;
    struct stat status;
    for (pm_slice rest = options->reserved; rest.size > 0;
         rest = pm_slice_after(rest, strlen(rest.data) + 1))
        if (stat(rest.data, &status) == 0 && S_ISREG(status.st_mode))
            search->out_of_memory |= !PM_PUSH(search->reserved, status);

    if (fstat(STDOUT_FILENO, &status) == 0)
        PM_TRY(add_output(search, "standard output", &status, error));
    if (fstat(STDERR_FILENO, &status) == 0)
        PM_TRY(add_output(search, "standard error", &status, error));
    for (size_t i = 0; i < options->n_outputs; i++)
        if (strcmp(options->outputs[i], "-") != 0 && stat(options->outputs[i], &status) == 0)
            PM_TRY(add_output(search, options->outputs[i], &status, error));
    return PM_OK;
}

/* Adds a file with its status, or with the reason why it has none. */
static void add_file(input_search *search, const char *path, const struct stat *status, int failure)
{
    pm_input input = {.path = strdup(path), .failure = failure};
    if (status && S_ISREG(status->st_mode) && strcmp(path, "-") != 0)
        input.stamp = pm_stamp_of(status);
    else
        input.is_stream = !failure;
    if (!input.path || !PM_PUSH(search->inputs, input)) {
        free(input.path);
        search->out_of_memory = true;
    }
}

/* Whether `name` is OUTPUT.resume.*, as the files are that a killed scan can leave. */
static bool is_leftover(pm_slice name, const char *output)
{
    const char *slash = strrchr(output, '/'), *stem = slash ? slash + 1 : output;
    return pm_slice_starts(name, stem) &&
           pm_slice_starts(pm_slice_after(name, strlen(stem)), ".resume.");
}

static bool is_wanted(const input_search *search, pm_slice name)
{
    static const char *const unwanted[] = {".secret",     ".resume",  ".resume.tmp", ".resume.new",
                                           ".resume.old", "__MACOSX", "Thumbs.db",   "desktop.ini"};
    for (size_t i = 0; i < PM_COUNT(unwanted); i++)
        if (pm_has_suffix(name, unwanted[i]))
            return false;
    for (size_t i = 0; i < search->options->n_outputs; i++)
        if (is_leftover(name, search->options->outputs[i]))
            return false;
    return name.data[0] != '.';
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void add_folder(input_search *search, const char *path, const ancestor *self);

static void add_entry(input_search *search, const char *path, const ancestor *folder)
{
    struct stat status;
    if (stat(path, &status) != 0)
        add_file(search, path, NULL, errno);
    else if (S_ISDIR(status.st_mode))
        add_folder(search, path, &(ancestor){&status, folder});
    else if (S_ISREG(status.st_mode) && !is_among(&search->outputs, &status) &&
             !is_among(&search->reserved, &status))
        add_file(search, path, &status, 0);
}

static void add_folder(input_search *search, const char *path, const ancestor *self)
{
    for (const ancestor *above = self->parent; above; above = above->parent)
        if (same_file(above->status, self->status))
            return;

    struct dirent **entries;
    const int count = scandir(path, &entries, NULL, by_name);
    if (count < 0) {
        add_file(search, path, NULL, errno);
        return;
    }
    const char *separator = pm_has_suffix(pm_slice_of(path), "/") ? "" : "/";
    pm_buffer child = {0};
    for (int i = 0; i < count; i++) {
        pm_buffer_clear(&child);
        pm_buffer_printf(&child, "%s%s%s", path, separator, entries[i]->d_name);
        search->out_of_memory |= child.failed;
        if (!search->out_of_memory && is_wanted(search, pm_slice_of(entries[i]->d_name)))
            add_entry(search, child.data, self);
        free(entries[i]);
    }
    pm_buffer_free(&child);
    free(entries);
}

/* A bare word that names no file might be a misplaced key. */
static pm_status cannot_read(const char *name, int cause, pm_error *error)
{
    const bool may_be_key = cause == ENOENT && !strpbrk(name, "./") && pm_resembles_key(name);
    return pm_fail_io(error, cause, "read",
                      may_be_key ? "an input whose name looks like a key" : name);
}

static pm_status add_named(input_search *search, const char *path, pm_error *error)
{
    struct stat status;
    const bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    if (is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status) || access(path, R_OK))
        return cannot_read(name, errno, error);
    if (is_among(&search->reserved, &status))
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "%s is a key or belongs to the config, so it cannot be an input", name);
    if (is_among(&search->outputs, &status))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s is both an input and an output", name);
    if (S_ISDIR(status.st_mode) && !is_stdin)
        add_folder(search, path, &(ancestor){&status, NULL});
    else
        add_file(search, path, &status, 0);
    return PM_OK;
}

pm_status pm_inputs_list(const char *const *paths, size_t n_paths, const pm_corpus_options *options,
                         pm_inputs *inputs, pm_error *error)
{
    input_search search = {.options = options};
    pm_status status = find_files_to_leave_out(&search, error);
    if (status == PM_OK && n_paths == 0)
        status = add_named(&search, "-", error);
    for (size_t i = 0; i < n_paths && status == PM_OK; i++)
        status = add_named(&search, paths[i], error);
    free(search.outputs.items);
    free(search.reserved.items);
    *inputs = search.inputs;
    return status == PM_OK ? pm_allocated(!search.out_of_memory, error) : status;
}

const char *pm_stamp_change(const pm_file_stamp *stamp, const struct stat *now)
{
    const pm_file_stamp found = pm_stamp_of(now);
    const bool was_written = found.modified.tv_sec != stamp->modified.tv_sec ||
                             found.modified.tv_nsec != stamp->modified.tv_nsec;
    if (!was_written && found.size == stamp->size) /* Some file systems renumber their inodes. */
        return NULL;
    if (found.inode != stamp->inode)
        return "the file was replaced during the scan";
    if (found.size < stamp->size)
        return "the file was truncated during the scan";
    return found.size == stamp->size ? "the file was written anew during the scan" : NULL;
}

void pm_inputs_free(pm_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->items[i].path);
    free(inputs->items);
    *inputs = (pm_inputs){0};
}
