/* Reading the files that a tokenizer's path means. */
#include "base/gguf.h"
#include "base/tokenizer_files.h"
#include "text/formats/loader.h"

#include <errno.h>
#include <sys/stat.h>

enum { MAX_COMPANIONS = 16, MAX_COMPANION_SIZE = 16 << 20 };

static pm_status load_metadata(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    pm_buffer start;
    pm_status status = pm_gguf_read(path, &start, error);
    if (status == PM_OK)
        status = pm_tokenizer_parse(start.data, start.size, tokenizer, error);
    pm_buffer_free(&start);
    return status;
}

/* The caller frees `text->data`. */
static int read_whole(const char *path, size_t limit, pm_slice *text)
{
    char *bytes = NULL;
    const int cause = pm_read_file(path, limit, &bytes, &text->size);
    text->data = bytes;
    return cause;
}

static pm_status read_companions(pm_slice paths, pm_companion *companions, size_t *count,
                                 pm_error *error)
{
    PM_EACH_PATH (path, paths) {
        if (*count == MAX_COMPANIONS)
            return PM_FAIL(error, PM_ERR_LIMIT, "too many tokenization_*.py stand beside it");
        const char *slash = strrchr(path, '/');
        pm_companion *companion = &companions[(*count)++];
        companion->name = slash ? slash + 1 : path;
        const int cause = read_whole(path, MAX_COMPANION_SIZE, &companion->text);
        if (cause)
            return pm_fail_io(error, cause, "read", companion->name);
    }
    return PM_OK;
}

static pm_status load_whole_files(pm_slice paths, pm_tokenizer **tokenizer, pm_error *error)
{
    pm_companion companions[MAX_COMPANIONS];
    pm_tokenizer_source source = {.companions = companions};
    const int cause = read_whole(paths.data, PM_MAX_TOKENIZER_SIZE, &source.file);
    if (cause)
        return cause == EFBIG ? pm_load_refuse_size(error)
                              : pm_fail_io(error, cause, "read", "the tokenizer");
    pm_status status = read_companions(pm_slice_after(paths, strlen(paths.data) + 1), companions,
                                       &source.n_companions, error);
    if (status == PM_OK)
        status = pm_tokenizer_build(&source, tokenizer, error);
    for (size_t i = 0; i < source.n_companions; i++)
        free((void *)companions[i].text.data);
    free((void *)source.file.data);
    return status;
}

static pm_status load_files(pm_slice paths, pm_tokenizer **tokenizer, pm_error *error)
{
    const char *path = paths.data;
    if (pm_gguf_is_file(path))
        return load_metadata(path, tokenizer, error);
    const pm_status status = load_whole_files(paths, tokenizer, error);
    struct stat file;
    if ((status == PM_ERR_FORMAT || status == PM_ERR_LIMIT) &&
        pm_has_suffix(pm_slice_of(path), ".gguf") && stat(path, &file) == 0 &&
        S_ISREG(file.st_mode))
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "this is not a GGUF file; it may be a failed download or a Git LFS pointer");
    return status;
}

/* A long path loses its start, so that the cause still fits. */
static void explain(pm_error *error, const char *path, const pm_error *cause, const char *hint)
{
    const size_t length = strlen(path), shown = 200;
    const size_t cut = length > shown ? length - shown : 0;
    size_t start = cut;
    while (cut && pm_utf8_is_continuation((uint8_t)path[start]))
        start++;
    pm_explain(error, "%s%s: %s%s", cut ? "..." : "", path + start, cause->message, hint);
}

pm_status pm_tokenizer_load(const char *path, pm_tokenizer **tokenizer, pm_error *error)
{
    if (!path || !tokenizer)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_tokenizer_load: a pointer is NULL");
    *tokenizer = NULL;

    pm_buffer paths = {0};
    pm_tokenizer_files(path, &paths);
    pm_error cause;
    const pm_status status = paths.failed ? pm_fail_memory(&cause)
                                          : load_files(pm_buffer_slice(&paths), tokenizer, &cause);
    if (status != PM_OK) {
        const char *file = paths.failed ? path : paths.data;
        struct stat found;
        const bool folder_has_none = strcmp(file, path) != 0 && lstat(file, &found) != 0;
        explain(error, file, &cause,
                folder_has_none ? "; nor is there a tekken.json or a single tiktoken file; for a "
                                  "GGUF model, name the file and not its folder"
                                : "");
    }
    pm_buffer_free(&paths);
    return status;
}
