/* philomark info: the build, and the config's resolved settings. */
#include "commands.h"

#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "cli/cli.h"

#include <philomark/philomark.h>

#include <unistd.h>

static void write_scalar(pm_buffer *out, pm_slice value)
{
    pm_buffer text = {0};
    const bool is_string = pm_json_is(value, '"') && !pm_json_unquote(value, &text);
    pm_write_printable(out, is_string ? pm_buffer_slice(&text) : value);
    out->failed |= text.failed;
    pm_buffer_free(&text);
}

/* Lays a JSON object out as YAML does. If `is_item`, it is an element of a list. */
static void write_settings(pm_buffer *out, pm_slice object, int indent, bool is_item)
{
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);) {
        pm_buffer_printf(out, "%*s", indent, is_item && cursor.count == 1 ? "- " : "");
        write_scalar(out, key);
        if (pm_json_is(value, '{')) {
            pm_buffer_puts(out, ":\n");
            write_settings(out, value, indent + 2, false);
        } else if (pm_json_is(pm_json_get(value, "0"), '{')) {
            pm_buffer_puts(out, ":\n");
            pm_json_cursor items = pm_json_enter(value);
            for (pm_slice item; pm_json_member(&items, &key, &item);)
                write_settings(out, item, indent + 4, true);
        } else {
            pm_buffer_puts(out, ": ");
            write_scalar(out, value);
            pm_buffer_puts(out, "\n");
        }
    }
}

static void write_build(pm_buffer *out)
{
    pm_buffer_printf(out, "philomark %s\nback ends:", pm_version());
    for (pm_backend backend = PM_BACKEND_SCALAR; pm_backend_name(backend); backend++)
        if (pm_backend_check(backend, NULL) == PM_OK)
            pm_buffer_printf(out, " %s", pm_backend_name(backend));
    pm_buffer_printf(out, " (auto is %s)\n", pm_backend_name(pm_backend_auto()));
}

static pm_status write_config(pm_buffer *out, const char *path, pm_error *error)
{
    pm_config *config;
    char *json = NULL;
    PM_TRY(pm_cli_load_config(path, NULL, &config, error));
    const pm_status status = pm_config_describe(config, &json, error);
    if (status == PM_OK) {
        pm_buffer_puts(out, "config: ");
        pm_write_printable(out, pm_slice_of(path ? path : PM_DEFAULT_CONFIG));
        pm_buffer_puts(out, "\n");
        write_settings(out, pm_slice_of(json), 0, false);
    }
    pm_string_destroy(json);
    pm_config_destroy(config);
    return status;
}

int pm_command_info(int argc, char **argv)
{
    const char *path = NULL;
    const pm_option options[] = {PM_OPTION_CONFIG(&path), {0}};
    const pm_usage usage = {
        .synopsis = "info [-c CONFIG]",
        .description =
            "Shows the version, the back ends that this machine can run, and the config's\n"
            "resolved settings. Fails if a key cannot be loaded. No key is shown.",
        .options = options};
    pm_cli_parse(&usage, argc, argv);

    pm_buffer out = {0};
    pm_error error;
    pm_status status = PM_OK;
    write_build(&out);
    if (pm_cli_lacks_config(path))
        pm_buffer_printf(&out, "config: none (there is no %s here)\n", PM_DEFAULT_CONFIG);
    else
        status = write_config(&out, path, &error);
    if (status == PM_OK)
        status = pm_cli_write_and_free(STDOUT_FILENO, &out, "standard output", &error);
    pm_buffer_free(&out);
    return status == PM_OK ? PM_EXIT_OK : pm_cli_fail("%s", error.message);
}
