#include "output/overwrite.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "output/checkpoint.h"
#include "output/page.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct file_start {
    char data[64 << 10];
    pm_slice bytes; /* Empty if there is nothing to lose, as with a device or a pipe. */
} file_start;

static pm_status read_start(const char *path, file_start *start, pm_error *error)
{
    struct stat file;
    start->bytes = (pm_slice){start->data, 0};
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
        return PM_OK;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return pm_fail_io(error, errno, "read", path);
    const int cause =
        pm_read_fully(descriptor, start->data, sizeof start->data, &start->bytes.size);
    close(descriptor);
    return cause ? pm_fail_io(error, cause, "read", path) : PM_OK;
}

static pm_status keep(const char *path, const char *kind, pm_error *error)
{
    return PM_FAIL(
        error, PM_ERR_ARGUMENT,
        "%.300s exists and is no %s of philomark's, so it is kept; name another output, or "
        "delete it first",
        path, kind);
}

/* A full disk may have cut the file short anywhere. */
static bool opens_with(pm_slice bytes, const char *opening)
{
    return memcmp(bytes.data, opening, PM_MIN(bytes.size, strlen(opening))) == 0;
}

/* A corpus may have a result's fields too, but no result has a text. */
static bool holds_results(const file_start *start)
{
    enum { SOURCE, RECORD, VERDICT, IS_WATERMARKED, ERROR, TEXT, NUM_TEXTS, N_NAMES };
    const pm_slice names[N_NAMES] = {pm_slice_of("source"),   pm_slice_of("record"),
                                     pm_slice_of("verdict"),  pm_slice_of("is_watermarked"),
                                     pm_slice_of("error"),    pm_slice_of("text"),
                                     pm_slice_of("num_texts")};
    pm_slice values[N_NAMES];
    if (!pm_json_is(start->bytes, '{'))
        return start->bytes.size == 0;
    const pm_json_cursor first = pm_json_pick(start->bytes, names, values, N_NAMES);
    if (values[TEXT].data)
        return false;
    if (values[IS_WATERMARKED].data || values[ERROR].data)
        return values[VERDICT].data &&
               (values[NUM_TEXTS].data || (values[SOURCE].data && values[RECORD].data));
    const bool is_cut =
        first.fault && first.at == first.end && start->bytes.size < sizeof start->data;
    return is_cut && opens_with(start->bytes, "{\"source\":\"");
}

pm_status pm_check_results_path(const char *path, pm_error *error)
{
    file_start start;
    PM_TRY(read_start(path, &start, error));
    return holds_results(&start) ? PM_OK : keep(path, "results file", error);
}

static pm_status check_opening(const char *path, const char *opening, const char *kind,
                               pm_error *error)
{
    file_start start;
    PM_TRY(read_start(path, &start, error));
    return opens_with(start.bytes, opening) ? PM_OK : keep(path, kind, error);
}

pm_status pm_check_checkpoint_path(const char *path, pm_error *error)
{
    return check_opening(path, "{\"format\": \"" PM_CHECKPOINT_FORMAT "\"", "checkpoint", error);
}

pm_status pm_check_report_path(const char *path, pm_error *error)
{
    return check_opening(path, PM_PAGE_OPENING, "report", error);
}

pm_status pm_check_exclusions_path(const char *path, pm_error *error)
{
    return check_opening(path, "philomark-excl", "exclusions file", error);
}
