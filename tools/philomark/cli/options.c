/* Parsing a command's arguments, and its --help, from one table. */
#include "cli/cli.h"

#include "input/format.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_OPTIONS = 48, HELP_COLUMN = 27 };

/* What getopt_long returns for an operand, and for options[0] if that has no letter. */
enum { OPERAND = 1, FIRST_CODE = 256 };

typedef struct parser {
    const pm_usage *usage;
    const char *command;
    pm_option options[MAX_OPTIONS]; /* The command's own, and then those for reading records. */
    size_t n_own, count;
    char format_names[200];

    /* The same, and --help, as getopt_long takes them. */
    struct option names[MAX_OPTIONS + 2];
    char letters[2 * MAX_OPTIONS + sizeof "-:h"];
} parser;

static void add_options(parser *state, const pm_option *option)
{
    for (; option && option->name && state->count < MAX_OPTIONS; option++) {
        const int code = option->letter ? option->letter : FIRST_CODE + (int)state->count;
        state->names[state->count] = (struct option){
            option->name, option->flag ? no_argument : required_argument, NULL, code};
        state->options[state->count++] = *option;
        if (option->letter)
            sprintf(strchr(state->letters, '\0'), "%c%s", code, option->flag ? "" : ":");
    }
}

static void add_input_options(parser *state, pm_corpus_options *input)
{
    char *names = state->format_names;
    snprintf(names, sizeof state->format_names, "auto (the default)");
    for (const pm_format *const *format = pm_formats; *format; format++)
        snprintf(strchr(names, '\0'), sizeof state->format_names - strlen(names), ", %s",
                 (*format)->name);
    const pm_option options[] = {
        {"format", 0, "NAME", state->format_names, .format = &input->format},
        {"text-field", 0, "PATH", "where a record has its text (default: text)",
         .text = &input->text_field},
        {"tokens-field", 0, "PATH", "where it has token ids, if any (default: token_ids)",
         .text = &input->tokens_field},
        {"id-field", 0, "PATH", "where it has its id (default: id)", .text = &input->id_field},
        {"encoding", 0, "NAME", "of files with no byte-order mark (default: UTF-8)",
         .text = &input->encoding},
        {"keep-crlf", 0, NULL, "keep CRLF inside the texts of CSV, TSV and text files",
         .flag = &input->keep_crlf},
        {"max-record-size", 0, "SIZE", "the longest record to read (default: 256M)",
         .number = &input->max_record_bytes, .min = 1, .max = (uint64_t)1 << 40, .is_size = true},
        {"document-timeout", 0, "SECS", "how long converting a document may stall (default: 60)",
         .number = &input->document_seconds, .min = 1, .max = INT32_MAX},
        {0}};
    add_options(state, options);
}

static void print_options(const char *title, const pm_option *option, size_t count)
{
    if (count > 0)
        printf("\n%s:\n", title);
    for (; count > 0; count--, option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
    }
}

static _Noreturn void show_help(const parser *state)
{
    printf("Usage: philomark %s\n\n%s\n", state->usage->synopsis, state->usage->description);
    print_options("Options", state->options, state->n_own);
    print_options("Reading records", state->options + state->n_own, state->count - state->n_own);
    exit(fflush(stdout) == 0 ? PM_EXIT_OK
                             : pm_cli_fail("cannot write the help: %s", strerror(errno)));
}

static _Noreturn void give_up(const parser *state)
{
    fprintf(stderr, "Usage: philomark %s\nSee 'philomark %s --help'.\n", state->usage->synopsis,
            state->command);
    exit(PM_EXIT_FAILURE);
}

static bool set_number(const pm_option *option, const char *value)
{
    static const char *const units[] = {"", "B", "K", "KiB", "M", "MiB", "G", "GiB"};
    char *unit;
    const uint64_t number = strtoull(value, &unit, 10);
    for (size_t i = 0; pm_is_digit(*value) && i < (option->is_size ? 8 : 1); i++) {
        const size_t shift = i / 2 * 10;
        if (strcasecmp(unit, units[i]) == 0 && number <= option->max >> shift &&
            number << shift >= option->min) {
            *option->number = number << shift;
            return true;
        }
    }
    if (option->is_size)
        pm_cli_fail("--%s takes a size from %" PRIu64 " to %" PRIu64 " bytes, such as 512M",
                    option->name, option->min, option->max);
    else
        pm_cli_fail("--%s takes a whole number from %" PRIu64 " to %" PRIu64, option->name,
                    option->min, option->max);
    return false;
}

static bool set_format(const pm_option *option, const char *value)
{
    *option->format = pm_format_called(value);
    if (*option->format || strcasecmp(value, "auto") == 0)
        return true;
    pm_cli_fail("--%s takes one of %s", option->name, option->help);
    return false;
}

static bool add_value(const pm_option *option, const char *value)
{
    pm_option_values *values = option->values;
    if (values->count == PM_COUNT(values->items)) {
        pm_cli_fail("--%s may be given at most %zu times", option->name, values->count);
        return false;
    }
    values->items[values->count++] = value;
    return true;
}

static bool set_option(const pm_option *option, const char *value)
{
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else if (option->values)
        return add_value(option, value);
    else
        return option->number ? set_number(option, value) : set_format(option, value);
    return true;
}

/* Refuses the abbreviations that getopt_long allows: a later option could change their meaning. */
static bool is_spelled_out(const char *word, const char *name)
{
    return word[1] != '-' || pm_slice_is((pm_slice){word + 2, strcspn(word + 2, "=")}, name);
}

static const pm_option *find_option(const parser *state, int code, const char *word)
{
    for (size_t i = 0; i < state->count; i++)
        if (state->names[i].val == code && is_spelled_out(word, state->names[i].name))
            return &state->options[i];
    return NULL;
}

/* Acts on what getopt_long returned for `word`. Of an unknown word, only the name is shown. */
static bool take_option(const parser *state, int code, const char *word)
{
    const bool is_wrong = code == '?' || code == ':';
    const pm_option *option = find_option(state, is_wrong ? optopt : code, word);
    if (option && !is_wrong)
        return set_option(option, optarg);
    if (option)
        pm_cli_fail("--%s %s", option->name, option->flag ? "takes no value" : "needs a value");
    else if (word[1] == '-')
        pm_cli_fail("%s has no option %.*s", state->command,
                    (int)strspn(word, "-_abcdefghijklmnopqrstuvwxyz"), word);
    else
        pm_cli_fail("%s has no option -%c", state->command, optopt);
    return false;
}

pm_operands pm_cli_parse(const pm_usage *usage, int argc, char **argv)
{
    /* The dash lets options follow operands, even under POSIXLY_CORRECT. */
    parser state = {.usage = usage, .command = argv[0], .letters = "-:h"};
    add_options(&state, usage->options);
    state.n_own = state.count;
    if (usage->input)
        add_input_options(&state, usage->input);
    state.names[state.count] = (struct option){"help", no_argument, NULL, 'h'};

    size_t count = 0;
    opterr = 0; /* Its messages repeat whole words, which might be keys. */
    for (int code, at = optind;
         (code = getopt_long(argc, argv, state.letters, state.names, NULL)) != -1; at = optind) {
        if (code == OPERAND)
            argv[++count] = optarg;
        else if (code == 'h' && is_spelled_out(argv[at], "help"))
            show_help(&state);
        else if (!take_option(&state, code, argv[at]))
            give_up(&state);
    }
    while (optind < argc)
        argv[++count] = argv[optind++];
    if (count < usage->min_operands || count > usage->max_operands) {
        pm_cli_fail("too %s arguments for %s", count < usage->min_operands ? "few" : "many",
                    state.command);
        give_up(&state);
    }
    return (pm_operands){(const char *const *)argv + 1, count};
}
