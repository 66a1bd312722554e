/* The `philomark` command: finds the subcommand and runs it. */
#include "cli/cli.h"
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"init", pm_command_init, "write a config and a fresh secret"},
    {"keygen", pm_command_keygen, "write one more secret, or a key that signs receipts"},
    {"exec", pm_command_exec, "run llama-server, or another llama.cpp program, marked"},
    {"detect", pm_command_detect, "look for the mark in files, folders or standard input"},
    {"diagnose", pm_command_diagnose, "find the settings of marked text that is not detected"},
    {"verify", pm_command_verify, "check the receipts of signed results"},
    {"tokenize", pm_command_tokenize, "print the token ids of each record"},
    {"serve", pm_command_serve, "answer detection requests over HTTP"},
    {"calibrate", pm_command_calibrate, "learn shared boilerplate from unmarked text"},
    {"info", pm_command_info, "show the version, the back ends and the resolved settings"},
    {"export-vllm", pm_command_export_vllm, "print the active profile, with its key, for vLLM"},
};

static void print_help(FILE *out)
{
    fputs("Usage: philomark COMMAND [OPTION...]\n\n"
          "Detects the watermark in text from a language model, and manages its keys.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < PM_COUNT(commands); i++)
        fprintf(out, "  %-13s%s\n", commands[i].name, commands[i].summary);
    fputs("\nSee 'philomark COMMAND --help', or 'man philomark'.\n", out);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < PM_COUNT(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    /* Only a plain word is repeated: anything else might be a misplaced key. */
    const bool is_word = argv[0][strspn(argv[0], "-_abcdefghijklmnopqrstuvwxyz")] == '\0';
    pm_cli_fail("unknown command %s", is_word ? argv[0] : "in the first argument");
    print_help(stderr);
    return PM_EXIT_FAILURE;
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return PM_EXIT_FAILURE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
        strcmp(argv[1], "-h") == 0)
        print_help(stdout);
    else if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
        printf("philomark %s\n", pm_version());
    else
        return run_command(argc - 1, argv + 1);
    return PM_EXIT_OK;
}

/* Keeps a file that we open from taking the place of a closed stream, whose use must still fail. */
static void hold_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    /* A closed pipe and a quota are then failed writes. `exec` hands its signals on untouched. */
    if (argc < 2 || strcmp(argv[1], "exec") != 0) {
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
    }
    hold_standard_descriptors();

    const int status = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != PM_EXIT_FAILURE)
        return pm_cli_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
