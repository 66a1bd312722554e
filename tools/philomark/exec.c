/*
 * `philomark exec`: becomes a program that links libllama, with tools/preload/ loaded before it.
 * A loader that cannot preload a library goes on without it, so everything is checked first.
 */
#include "commands.h"

#include "base/error.h"
#include "base/files.h"
#include "cli/cli.h"
#include "cli/program.h"

#include <philomark/chooser.h>

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Sets a variable to `value`. With `is_list`, what it held follows after a colon. */
static pm_status set_variable(const char *name, pm_slice value, bool is_list, pm_error *error)
{
    const char *rest = is_list ? getenv(name) : NULL;
    pm_buffer text = {0};
    pm_buffer_printf(&text, "%.*s", (int)value.size, value.data);
    if (rest && *rest)
        pm_buffer_printf(&text, ":%s", rest);
    const bool is_set = !text.failed && setenv(name, text.data, 1) == 0;
    pm_buffer_free(&text);
    return pm_allocated(is_set, error);
}

/* Each process loads the config for itself, perhaps from another folder, so no key is passed on. */
static pm_status pass_config(const char *path, pm_error *error)
{
    struct stat file;
    if (path && stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "the config must be a regular file, as the program reads it too");
    pm_config *config;
    pm_chooser *trial = NULL;
    PM_TRY(pm_cli_load_config(path, NULL, &config, error));
    const pm_status status =
        pm_chooser_create(config, &(pm_chooser_options)PM_CHOOSER_OPTIONS_INIT, &trial, error);
    pm_chooser_destroy(trial);
    pm_config_destroy(config);
    PM_TRY(status);

    char folder[PATH_MAX] = "", absolute[2 * PATH_MAX];
    path = path ? path : PM_DEFAULT_CONFIG;
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        return pm_fail_io(error, errno, "find", "the current folder");
    snprintf(absolute, sizeof absolute, "%s%s%s", folder, *folder ? "/" : "", path);
    return set_variable("PHILOMARK_CONFIG", pm_slice_of(absolute), false, error);
}

static pm_status find_preload(char path[PATH_MAX], pm_error *error)
{
    char beside[PATH_MAX + sizeof PM_PRELOAD_PATH];
    if (!realpath("/proc/self/exe", beside))
        return pm_fail_io(error, errno, "find", "this command's own file");
    memcpy(strrchr(beside, '/') + 1, PM_PRELOAD_PATH, sizeof PM_PRELOAD_PATH);
    return realpath(beside, path) ? PM_OK : pm_fail_io(error, errno, "find", beside);
}

/* LD_PRELOAD splits at spaces and has no quoting, but LD_LIBRARY_PATH can hold them. */
static pm_status preload(const char *path, pm_error *error)
{
    const char *slash = strrchr(path, '/');
    if (strpbrk(path, ":;$"))
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "cannot preload %.300s, as its path holds one of : ; $", path);
    if (strchr(path, ' ')) {
        PM_TRY(set_variable("LD_LIBRARY_PATH", pm_slice_between(path, slash), true, error));
        path = slash + 1;
    }
    return set_variable("LD_PRELOAD", pm_slice_of(path), true, error);
}

static pm_status refuse(const pm_program *program, const char *reason, pm_error *error)
{
    return PM_FAIL(error, PM_ERR_UNSUPPORTED, "cannot mark %.200s: %s", program->path, reason);
}

static pm_status check_libraries(const pm_program *program, const char *listing, bool is_launcher,
                                 pm_error *error)
{
    if (!strstr(listing, strrchr(PM_PRELOAD_PATH, '/')))
        return refuse(program, "its loader does not take philomark's library", error);
    if (!is_launcher && !strstr(listing, "libllama.so"))
        return refuse(program,
                      "it does not link libllama. A static build of llama.cpp cannot be marked: "
                      "build with -DBUILD_SHARED_LIBS=ON. If it only starts another program, add "
                      "--launcher. For llama-cpp-python, call philomark.llama_cpp.mark",
                      error);
    return PM_OK;
}

static pm_status check_program(const pm_program *program, bool is_launcher, pm_error *error)
{
    if (program->gains_privileges)
        return refuse(program,
                      "it gains privileges, from its mode or its capabilities, so its loader "
                      "preloads nothing",
                      error);
    if (program->is_script && !is_launcher)
        return refuse(program,
                      "it is a script, so what it runs cannot be checked. Put 'philomark exec --' "
                      "inside it, before llama-server, or add --launcher",
                      error);
    if (!*program->loader)
        return is_launcher ? PM_OK
                           : refuse(program,
                                    "it is a static build, and only a shared libllama can be "
                                    "marked. Build llama.cpp with -DBUILD_SHARED_LIBS=ON",
                                    error);
    pm_buffer listing = {0};
    pm_status status = pm_program_libraries(program, &listing, error);
    if (status == PM_OK)
        status = check_libraries(program, listing.data, is_launcher, error);
    pm_buffer_free(&listing);
    return status;
}

/* Returns only on failure. */
static pm_status become(char **words, const char *config, bool is_launcher, pm_error *error)
{
    char library[PATH_MAX];
    pm_program program;
    PM_TRY(pass_config(config, error));
    PM_TRY(find_preload(library, error));
    PM_TRY(preload(library, error));
    PM_TRY(pm_program_find(words[0], &program, error));
    PM_TRY(check_program(&program, is_launcher, error));
    if (is_launcher)
        pm_cli_warn("of the programs that %s starts, only those that link libllama are marked. "
                    "Each of them logs \"philomark: marking\"",
                    words[0]);
    execv(program.path, words);
    return pm_fail_io(error, errno, "run", program.path);
}

int pm_command_exec(int argc, char **argv)
{
    const char *config = NULL;
    bool is_launcher = false;
    const pm_option options[] = {PM_OPTION_CONFIG(&config),
                                 {"launcher", 0, NULL,
                                  "PROGRAM only starts the ones to mark, as a script does",
                                  .flag = &is_launcher},
                                 {0}};
    const pm_usage usage = {
        .synopsis = "exec [-c CONFIG] [--launcher] -- PROGRAM [ARGUMENT...]",
        .description = "Runs a program that links libllama, such as llama-server, with its draws\n"
                       "marked. The program keeps its own options and sampling settings.",
        .options = options};

    int dashes = 1;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes == argc && argc > 1 && argv[1][0] != '-')
        return pm_cli_fail("put -- before the program, as in 'philomark exec -- llama-server'");
    pm_cli_parse(&usage, dashes, argv);
    if (dashes + 1 >= argc)
        return pm_cli_fail("exec needs a program after --, as in 'philomark exec -- llama-server'");

    pm_error error;
    become(argv + dashes + 1, config, is_launcher, &error);
    return pm_cli_fail("%s", error.message);
}
