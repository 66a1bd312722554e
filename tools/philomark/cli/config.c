/* Loading the config, and the commands that show it: info and export-vllm. */
#include "cli/cli.h"
#include "commands.h"

#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "input/inputs.h"

#include <philomark/philomark.h>

#include <errno.h>
#include <unistd.h>

static const char default_config[] = "philomark.yaml";

static bool default_config_is_absent(void)
{
    return access(default_config, F_OK) != 0 && errno == ENOENT;
}

static void show_warning(void *user, const char *message)
{
    (void)user;
    pm_cli_warn("%s", message);
}

pm_status pm_cli_load_config(const char *path, const char *tokenizer, pm_config **config,
                             pm_error *error)
{
    *config = NULL;
    if (!path && default_config_is_absent())
        return PM_FAIL(
            error, PM_ERR_IO,
            "there is no %s here; name a config with -c, or make one with 'philomark init'",
            default_config);
    const pm_override override = {"tokenizer", tokenizer};
    PM_TRY(pm_config_create(path ? path : default_config, &override, tokenizer ? 1 : 0, config,
                            error));
    pm_config_warnings(*config, show_warning, NULL);
    return PM_OK;
}

/* Appends the path in a JSON string, and then `suffix` and a NUL. */
static void add_path(pm_buffer *out, pm_slice path, const char *suffix)
{
    if (pm_json_is(path, '"')) {
        pm_json_unquote(path, out);
        pm_buffer_append(out, suffix, strlen(suffix) + 1);
    }
}

pm_status pm_cli_config_files(const pm_config *config, const char *path, pm_buffer *out,
                              pm_error *error)
{
    static const char *const settings[] = {"key_file", "secret_file", "exclusions", "tokenizer"};
    char *json;
    PM_TRY(pm_config_describe(config, &json, error));
    pm_buffer_printf(out, "%s%c", path ? path : default_config, '\0');
    pm_json_cursor profiles = pm_json_enter(pm_json_get(pm_slice_of(json), "profiles"));
    for (pm_slice key, profile; pm_json_member(&profiles, &key, &profile);) {
        for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
            add_path(out, pm_json_get(profile, settings[i]), "");
        add_path(out, pm_json_get(profile, "tokenizer"), "/tokenizer.json"); /* A model folder. */
    }
    pm_string_destroy(json);
    return out->failed ? PM_FAIL(error, PM_ERR_MEMORY, "out of memory") : PM_OK;
}

pm_status pm_cli_check_output(const char *path, const char *config, pm_error *error)
{
    if (pm_cli_same_file(path, config ? config : default_config))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s is the config, so it cannot be an output", path);
    if (pm_has_suffix(pm_slice_of(path), ".secret"))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s is named as a secret, so it cannot be an output",
                       path);
    return PM_OK;
}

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
        pm_write_printable(out, pm_slice_of(path ? path : default_config));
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
    if (!path && default_config_is_absent())
        pm_buffer_printf(&out, "config: none (there is no %s here)\n", default_config);
    else
        status = write_config(&out, path, &error);
    if (status == PM_OK)
        status = out.failed ? PM_FAIL(&error, PM_ERR_MEMORY, "out of memory")
                            : pm_cli_write(STDOUT_FILENO, pm_buffer_slice(&out), "standard output",
                                           &error);
    pm_buffer_free(&out);
    return status == PM_OK ? PM_EXIT_OK : pm_cli_fail("%s", error.message);
}

int pm_command_export_vllm(int argc, char **argv)
{
    const char *path = NULL;
    const pm_option options[] = {PM_OPTION_CONFIG(&path), {0}};
    const pm_usage usage = {.synopsis = "export-vllm [-c CONFIG]",
                            .description =
                                "Prints the active profile as vLLM's --watermark-config JSON.\n"
                                "The output holds the key: treat it as you would the secret.",
                            .options = options};
    pm_cli_parse(&usage, argc, argv);

    pm_config *config;
    char *json = NULL;
    pm_error error;
    pm_status status = pm_cli_load_config(path, NULL, &config, &error);
    if (status == PM_OK)
        status = pm_config_export_vllm(config, &json, &error);
    if (status == PM_OK) /* Past stdio, whose buffer would keep a copy of the key. */
        status = pm_cli_write(STDOUT_FILENO, pm_slice_of(json), "standard output", &error);
    if (status == PM_OK)
        status = pm_cli_write(STDOUT_FILENO, pm_slice_of("\n"), "standard output", &error);
    pm_string_destroy(json);
    pm_config_destroy(config);
    return status == PM_OK ? PM_EXIT_OK : pm_cli_fail("%s", error.message);
}
