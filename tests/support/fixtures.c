#define _XOPEN_SOURCE 700 /* for nftw */

#include "support/fixtures.h"

#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

pm_config *config_from(const char *format, ...)
{
    char yaml[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(yaml, sizeof yaml, format, arguments);
    va_end(arguments);
    pm_config *config;
    MUST(pm_config_parse(yaml, strlen(yaml), NULL, &config, &error));
    return config;
}

pm_status try_bytes(const char *yaml, size_t length, pm_error *error)
{
    pm_config *config;
    const pm_status status = pm_config_parse(yaml, length, NULL, &config, error);
    cr_assert_eq(status == PM_OK, config != NULL);
    pm_config_destroy(config);
    return status;
}

pm_status try_config(const char *yaml, pm_error *error)
{
    return try_bytes(yaml, strlen(yaml), error);
}

pm_detector *detector_from(pm_config *config)
{
    pm_detector *detector;
    MUST(pm_detector_create(config, &detector, &error));
    pm_config_destroy(config);
    return detector;
}

static char scratch[] = "/tmp/philomark-test-XXXXXX";

void scratch_enter(void)
{
    cr_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path);
}

void scratch_leave(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, const void *bytes, size_t length)
{
    FILE *file = fopen(path, "wb");
    const bool written = file && fwrite(bytes, 1, length, file) == length;
    cr_assert(file && fclose(file) == 0 && written, "cannot write %s", path);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}
