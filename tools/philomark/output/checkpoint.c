/* The file is one JSON object. Whatever changes its fields or their meaning needs a new version. */
#include "output/checkpoint.h"

#include "base/error.h"
#include "base/json.h"
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define FORMAT "\"philomark-resume\""
#define VERSION "1"

static const struct field {
    const char *name;
    size_t offset;
    bool is_digest; /* Otherwise a uint64_t. */
} fields[] = {
    {"config", offsetof(pm_checkpoint, config), true},
    {"options", offsetof(pm_checkpoint, options), true},
    {"inputs", offsetof(pm_checkpoint, inputs), true},
    {"records", offsetof(pm_checkpoint, records), false},
    {"input_crc", offsetof(pm_checkpoint, input_crc), false},
    {"output_bytes", offsetof(pm_checkpoint, output_bytes), false},
    {"output_crc", offsetof(pm_checkpoint, output_crc), false},
    {"watermarked", offsetof(pm_checkpoint, tally.count[PM_WATERMARKED]), false},
    {"not_detected", offsetof(pm_checkpoint, tally.count[PM_NOT_DETECTED]), false},
    {"too_short", offsetof(pm_checkpoint, tally.count[PM_TOO_SHORT]), false},
    {"error", offsetof(pm_checkpoint, tally.count[PM_TALLY_ERROR]), false},
};
static const size_t n_fields = sizeof fields / sizeof *fields;

static void render(const pm_checkpoint *checkpoint, pm_buffer *out)
{
    pm_buffer_puts(out, "{\"format\": " FORMAT ", \"version\": " VERSION);
    for (size_t i = 0; i < n_fields; i++) {
        const void *value = (const char *)checkpoint + fields[i].offset;
        if (fields[i].is_digest)
            pm_buffer_printf(out, ",\n \"%s\": \"%s\"", fields[i].name, (const char *)value);
        else
            pm_buffer_printf(out, ",\n \"%s\": %" PRIu64, fields[i].name, *(const uint64_t *)value);
    }
    pm_buffer_puts(out, "}\n");
}

static pm_status replace_file(const char *path, const char *temporary, pm_slice contents,
                              pm_error *error)
{
    unlink(temporary);
    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (descriptor < 0)
        return PM_FAIL(error, PM_ERR_IO, "cannot create %s: %s", temporary, strerror(errno));
    pm_status status = pm_cli_write(descriptor, contents, temporary, error);
    if (status == PM_OK && (fsync(descriptor) != 0 || rename(temporary, path) != 0))
        status = PM_FAIL(error, PM_ERR_IO, "cannot write to %s: %s", path, strerror(errno));
    close(descriptor);
    if (status != PM_OK)
        unlink(temporary);
    return status;
}

pm_status pm_checkpoint_save(const pm_checkpoint *checkpoint, const char *path, pm_error *error)
{
    pm_buffer contents = {0}, temporary = {0};
    render(checkpoint, &contents);
    pm_buffer_printf(&temporary, "%s.tmp", path);
    const pm_status status =
        contents.failed || temporary.failed
            ? PM_FAIL(error, PM_ERR_MEMORY, "out of memory while writing %s", path)
            : replace_file(path, temporary.data, pm_buffer_slice(&contents), error);
    pm_buffer_free(&contents);
    pm_buffer_free(&temporary);
    return status;
}

static bool read_field(pm_slice object, const struct field *field, pm_checkpoint *checkpoint)
{
    const pm_slice value = pm_json_get(object, field->name);
    void *target = (char *)checkpoint + field->offset;
    if (field->is_digest) {
        const size_t digits = PM_FINGERPRINT_SIZE - 1;
        if (!pm_json_is(value, '"') || value.size != digits + 2)
            return false;
        memcpy(target, value.data + 1, digits);
        return true;
    }
    if (value.size == 0 || !pm_is_digit(value.data[0]))
        return false;
    char *end;
    *(uint64_t *)target = strtoull(value.data, &end, 10);
    return end == pm_slice_end(value);
}

pm_status pm_checkpoint_load(pm_checkpoint *checkpoint, const char *path, pm_error *error)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return PM_FAIL(error, errno == ENOENT ? PM_ERR_STATE : PM_ERR_IO, "cannot read %s: %s",
                       path, strerror(errno));
    char contents[4096];
    pm_json_cursor cursor =
        pm_json_start((pm_slice){contents, fread(contents, 1, sizeof contents, file)});
    fclose(file);

    const pm_slice object = pm_json_value(&cursor);
    bool is_sound = pm_slice_equal(pm_json_get(object, "format"), pm_slice_of(FORMAT));
    if (is_sound && !pm_slice_equal(pm_json_get(object, "version"), pm_slice_of(VERSION)))
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "%s has a version that this release of philomark cannot read", path);
    *checkpoint = (pm_checkpoint){0};
    for (size_t i = 0; i < n_fields && is_sound; i++)
        is_sound = read_field(object, &fields[i], checkpoint);
    return is_sound ? PM_OK : PM_FAIL(error, PM_ERR_FORMAT, "%s is damaged", path);
}
