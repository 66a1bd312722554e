/* The file is one JSON object. Whatever changes the meaning of its fields needs a new version. */
#include "output/checkpoint.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/json_write.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_FILE_BYTES = 4096 };

static const struct field {
    const char *name;
    size_t offset;
    enum { DIGEST, NUMBER, OPTIONAL_NUMBER } kind; /* A number is a uint64_t. */
} fields[] = {
    {"version", offsetof(pm_checkpoint, version), NUMBER},
    {"config", offsetof(pm_checkpoint, config), DIGEST},
    {"options", offsetof(pm_checkpoint, options), DIGEST},
    {"inputs", offsetof(pm_checkpoint, inputs), DIGEST},
    {"records", offsetof(pm_checkpoint, records), NUMBER},
    {"input_crc", offsetof(pm_checkpoint, input_crc), NUMBER},
    {"skip_inputs", offsetof(pm_checkpoint, document.inputs), OPTIONAL_NUMBER},
    {"skip_records", offsetof(pm_checkpoint, document.records), OPTIONAL_NUMBER},
    {"skip_crc", offsetof(pm_checkpoint, document.input_crc), OPTIONAL_NUMBER},
    {"output_bytes", offsetof(pm_checkpoint, output_bytes), NUMBER},
    {"output_crc", offsetof(pm_checkpoint, output_crc), NUMBER},
    {"watermarked", offsetof(pm_checkpoint, counts.of[PM_WATERMARKED]), NUMBER},
    {"not_detected", offsetof(pm_checkpoint, counts.of[PM_NOT_DETECTED]), NUMBER},
    {"too_short", offsetof(pm_checkpoint, counts.of[PM_TOO_SHORT]), NUMBER},
    {"error", offsetof(pm_checkpoint, counts.of[PM_VERDICT_ERROR]), NUMBER},
};

pm_status pm_checkpoint_save(const pm_checkpoint *checkpoint, const char *path, pm_error *error)
{
    pm_buffer out = {0};
    pm_json_writer json = {.out = &out, .style = PM_JSON_SPACED};
    pm_json_open(&json, NULL, '{');
    pm_json_put_string(&json, "format", PM_CHECKPOINT_FORMAT);
    for (size_t i = 0; i < PM_COUNT(fields); i++) {
        const void *value = (const char *)checkpoint + fields[i].offset;
        if (fields[i].kind == DIGEST)
            pm_json_put_string(&json, fields[i].name, value);
        else
            pm_json_put_integer(&json, fields[i].name, *(const uint64_t *)value);
    }
    pm_json_put_flag(&json, "rescan", checkpoint->is_rescan);
    pm_json_close(&json, '}');
    pm_buffer_puts(&out, "\n");
    const int cause = out.failed ? ENOMEM : pm_replace_file(path, out.data, out.size, 0600);
    pm_buffer_free(&out);
    return cause ? pm_fail_io(error, cause, "write to", path) : PM_OK;
}

static bool read_field(pm_slice object, const struct field *field, pm_checkpoint *checkpoint)
{
    const pm_slice value = pm_json_get(object, field->name);
    void *target = (char *)checkpoint + field->offset;
    if (field->kind == DIGEST) {
        const size_t digits = PM_FINGERPRINT_SIZE - 1;
        if (!pm_json_is(value, '"') || value.size != digits + 2)
            return false;
        memcpy(target, value.data + 1, digits);
        return true;
    }
    if (!value.data)
        return field->kind == OPTIONAL_NUMBER;
    if (!pm_is_digit(value.data[0]))
        return false;
    char *end;
    *(uint64_t *)target = strtoull(value.data, &end, 10);
    return end == pm_slice_end(value);
}

static bool read_fields(pm_slice contents, pm_checkpoint *checkpoint)
{
    pm_json_cursor cursor = pm_json_start(contents);
    const pm_slice object = pm_json_value(&cursor);
    bool is_sound = pm_slice_is(pm_json_get(object, "format"), "\"" PM_CHECKPOINT_FORMAT "\"");
    for (size_t i = 0; i < PM_COUNT(fields) && is_sound; i++)
        is_sound = read_field(object, &fields[i], checkpoint);
    checkpoint->is_rescan = pm_slice_is(pm_json_get(object, "rescan"), "true");
    return is_sound;
}

pm_status pm_checkpoint_load(pm_checkpoint *checkpoint, const char *path, pm_error *error)
{
    char *contents;
    size_t size;
    const int cause = pm_read_file(path, MAX_FILE_BYTES, &contents, &size);
    if (cause) {
        const pm_status status = pm_fail_io(error, cause, "read", path);
        return cause == ENOENT ? PM_ERR_STATE : status;
    }
    *checkpoint = (pm_checkpoint){0};
    const bool is_sound = read_fields((pm_slice){contents, size}, checkpoint);
    free(contents);
    if (checkpoint->version > PM_CHECKPOINT_VERSION)
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "%s has a version that this release of philomark cannot read", path);
    return is_sound ? PM_OK : PM_FAIL(error, PM_ERR_FORMAT, "%s is damaged", path);
}
