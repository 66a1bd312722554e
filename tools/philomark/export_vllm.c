/* philomark export-vllm: the one command that prints a key. */
#include "commands.h"

#include "cli/cli.h"

#include <unistd.h>

int pm_command_export_vllm(int argc, char **argv)
{
    const char *path = NULL;
    const pm_option options[] = {PM_OPTION_CONFIG(&path), {0}};
    const pm_usage usage = {
        .synopsis = "export-vllm [-c CONFIG]",
        .description = "Prints the active profile as vLLM's --watermark-config JSON.\n"
                       "The output holds the key: treat it as you would the secret.\n"
                       "A profile whose prf is not philox is refused, since vLLM has no other.",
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
