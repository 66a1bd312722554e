/* Parsing a command's arguments, and its --help, from one table. */
#include "cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { N_INPUT_OPTIONS = 7, HELP_COLUMN = 27 };

typedef struct parser {
    const pm_usage *usage;
    const pm_option *own;
    pm_option input[N_INPUT_OPTIONS + 1];
    const char *command;
} parser;

static void list_input_options(pm_corpus_options *input, pm_option *out)
{
    const pm_option options[N_INPUT_OPTIONS] = {
        {"format", 0, "NAME", "jsonl, json, csv, tsv, text or lines (default: auto)",
         .choice = &input->format, .choices = pm_format_names},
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
    };
    memcpy(out, options, sizeof options);
}

static void print_options(const char *title, const pm_option *option)
{
    if (option->name)
        printf("\n%s:\n", title);
    for (; option->name; option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
    }
}

static _Noreturn void show_help(const parser *state)
{
    printf("Usage: philomark %s\n\n%s\n", state->usage->synopsis, state->usage->description);
    print_options("Options", state->own);
    print_options("Reading records", state->input);
    exit(fflush(stdout) == 0 ? PM_EXIT_OK
                             : pm_cli_fail("cannot write the help: %s", strerror(errno)));
}

static _Noreturn void give_up(const parser *state)
{
    fprintf(stderr, "Usage: philomark %s\nSee 'philomark %s --help'.\n", state->usage->synopsis,
            state->command);
    exit(PM_EXIT_FAILURE);
}

static const pm_option *find_in(const pm_option *option, pm_slice name, bool is_long)
{
    for (; option->name; option++)
        if (is_long ? pm_slice_equal(name, pm_slice_of(option->name))
                    : *name.data == option->letter)
            return option;
    return NULL;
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

static bool set_choice(const pm_option *option, const char *value)
{
    for (int i = 0; option->choices[i]; i++) {
        if (strcasecmp(value, option->choices[i]) == 0) {
            *option->choice = i;
            return true;
        }
    }
    pm_buffer names = {0};
    for (int i = 0; option->choices[i]; i++)
        pm_buffer_printf(&names, "%s%s", i > 0 ? ", " : "", option->choices[i]);
    pm_cli_fail("--%s takes one of %.*s", option->name, (int)names.size,
                pm_buffer_slice(&names).data);
    pm_buffer_free(&names);
    return false;
}

static bool set_option(const pm_option *option, const char *value)
{
    if (!option->flag == !value) {
        pm_cli_fail("--%s %s", option->name, value ? "takes no value" : "needs a value");
        return false;
    }
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else
        return option->number ? set_number(option, value) : set_choice(option, value);
    return true;
}

/* Takes --name, --name=VALUE, --name VALUE, -x, -xVALUE or -x VALUE. Returns the words used. */
static int take_option(const parser *state, char **words)
{
    const char *word = words[0];
    const bool is_long = word[1] == '-';
    const pm_slice name = {word + 1 + is_long, is_long ? strcspn(word + 2, "=") : 1};
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        show_help(state);

    const pm_option *option = find_in(state->own, name, is_long);
    if (!option)
        option = find_in(state->input, name, is_long);
    if (!option) {
        const size_t shown = is_long ? strspn(word, "-_abcdefghijklmnopqrstuvwxyz") : 2;
        pm_cli_fail("%s has no option %.*s", state->command, (int)shown, word);
        give_up(state);
    }
    const char *attached = *pm_slice_end(name) ? pm_slice_end(name) + is_long : NULL;
    const bool takes_next = !attached && !option->flag;
    if (!set_option(option, takes_next ? words[1] : attached))
        give_up(state);
    return 1 + takes_next;
}

pm_operands pm_cli_parse(const pm_usage *usage, int argc, char **argv)
{
    static const pm_option none = {0};
    parser state = {
        .usage = usage, .own = usage->options ? usage->options : &none, .command = argv[0]};
    if (usage->input)
        list_input_options(usage->input, state.input);

    size_t count = 0;
    bool options_ended = false;
    for (int i = 1; i < argc;) {
        if (options_ended || argv[i][0] != '-' || argv[i][1] == '\0') {
            argv[++count] = argv[i++];
        } else if (strcmp(argv[i], "--") == 0) {
            options_ended = true;
            i++;
        } else {
            i += take_option(&state, argv + i);
        }
    }
    if (count < usage->min_operands || count > usage->max_operands) {
        pm_cli_fail("too %s arguments for %s", count < usage->min_operands ? "few" : "many",
                    state.command);
        give_up(&state);
    }
    return (pm_operands){(const char *const *)argv + 1, count};
}
