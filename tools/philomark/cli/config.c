/* Loading the config, and guarding the files that it names. */
#include "cli/cli.h"

#include "base/error.h"
#include "base/tokenizer_files.h"
#include "input/inputs.h"

#include <errno.h>
#include <unistd.h>

bool pm_cli_lacks_config(const char *path)
{
    return !path && access(PM_DEFAULT_CONFIG, F_OK) != 0 && errno == ENOENT;
}

static void show_warning(void *user, const char *message)
{
    (void)user;
    pm_cli_warn("%s", message);
}

pm_status pm_cli_load_config(const char *path, const pm_cli_overrides *overrides,
                             pm_config **config, pm_error *error)
{
    *config = NULL;
    if (pm_cli_lacks_config(path))
        return PM_FAIL(
            error, PM_ERR_IO,
            "there is no %s here; name a config with -c, or make one with 'philomark init'",
            PM_DEFAULT_CONFIG);
    const pm_cli_overrides asked = overrides ? *overrides : (pm_cli_overrides){0};
    if (asked.repair && asked.no_repair)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "--repair cannot go with --no-repair");
    pm_override settings[2];
    size_t count = 0;
    if (asked.tokenizer)
        settings[count++] = (pm_override){"tokenizer", asked.tokenizer};
    if (asked.repair || asked.no_repair)
        settings[count++] = (pm_override){"repair_text", asked.repair ? "true" : "false"};
    PM_TRY(pm_config_create(path ? path : PM_DEFAULT_CONFIG, settings, count, config, error));
    pm_config_warnings(*config, show_warning, NULL);
    return PM_OK;
}

static void add_path(pm_buffer *out, const char *path)
{
    if (path)
        pm_buffer_printf(out, "%s%c", path, '\0');
}

pm_status pm_cli_config_files(const pm_config *config, const char *path, pm_buffer *out,
                              pm_error *error)
{
    add_path(out, path ? path : PM_DEFAULT_CONFIG);
    pm_profile_info profile = PM_PROFILE_INFO_INIT;
    for (size_t i = 0; pm_config_get_profile(config, i, &profile, NULL) == PM_OK; i++) {
        add_path(out, profile.key_path);
        add_path(out, profile.key_b_path);
        add_path(out, profile.exclusions);
        if (profile.sampling_table && *profile.sampling_table == '/')
            add_path(out, profile.sampling_table);
        if (profile.tokenizer)
            pm_tokenizer_files_to_guard(profile.tokenizer, out);
    }
    return pm_allocated(!out->failed, error);
}

pm_status pm_cli_check_output(const char *path, const char *config, pm_error *error)
{
    if (pm_cli_same_file(path, config ? config : PM_DEFAULT_CONFIG))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s is the config, so it cannot be an output", path);
    if (pm_has_suffix(pm_slice_of(path), ".secret"))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s is named as a secret, so it cannot be an output",
                       path);
    return PM_OK;
}
