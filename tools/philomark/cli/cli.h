/* What the subcommands share: options, messages and the config. */
#ifndef PM_CLI_CLI_H
#define PM_CLI_CLI_H

#include "input/corpus.h"

#include <philomark/config.h>

enum {
    PM_EXIT_OK = 0,
    PM_EXIT_RECORDS = 1, /* Some records could not be used, or failed a check. */
    PM_EXIT_FAILURE = 2  /* Wrong usage, config or I/O. */
};

/* Every value of an option that may be repeated, in argv's memory. Starts zeroed. */
typedef struct pm_option_values {
    const char *items[32];
    size_t count;
} pm_option_values;

/* One option. Just one of the five targets is set; it keeps its value if the option is absent. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): this order suits the tables. */
typedef struct pm_option {
    const char *name;  /* Without the dashes. */
    char letter;       /* Or 0. */
    const char *value; /* What the help calls the value, such as FILE. NULL for a flag. */
    const char *help;
    bool *flag;
    const char **text;
    pm_option_values *values;
    uint64_t *number;         /* From `min` to `max`. If `is_size`, it may end in K, M or G. */
    const pm_format **format; /* NULL for "auto". */
    uint64_t min, max;
    bool is_size;
} pm_option;

typedef struct pm_usage {
    const char *synopsis;     /* What follows "philomark ". */
    const char *description;  /* Whole sentences, wrapped by hand. */
    const pm_option *options; /* Ends with {0}. May be NULL. */
    pm_corpus_options *input; /* If set, the options of the record reader are taken too. */
    size_t min_operands;
    size_t max_operands;
} pm_usage;

typedef struct pm_operands {
    const char *const *items;
    size_t count;
} pm_operands;

/*
 * Sets the options' targets and returns the rest, in argv's memory. Exits after --help and on wrong
 * usage, so call it first. It never repeats a value, which might be a misplaced key.
 */
pm_operands pm_cli_parse(const pm_usage *usage, int argc, char **argv);

#define PM_OPTION_CONFIG(target)                                                                   \
    {                                                                                              \
        "config", 'c', "FILE", "the config (default: philomark.yaml)", .text = (target)            \
    }
#define PM_OPTION_TOKENIZER(target)                                                                \
    {                                                                                              \
        "tokenizer", 0, "FILE", "a tokenizer.json, its folder, or a GGUF model", .text = (target)  \
    }
#define PM_OPTIONS_REPAIR(overrides)                                                               \
    {"repair", 0, NULL, "undo the damage of copying too, as repair_text does",                     \
     .flag = &(overrides)->repair},                                                                \
    {                                                                                              \
        "no-repair", 0, NULL, "do not, whatever the config says", .flag = &(overrides)->no_repair  \
    }
#define PM_OPTION_SIGN(target)                                                                     \
    {                                                                                              \
        "sign", 0, "FILE", "add a receipt to each result, signed with this key", .text = (target)  \
    }
#define PM_OPTION_THREADS(target)                                                                  \
    {                                                                                              \
        "threads", 0, "N", "how many threads work (default: one for each core)",                   \
            .number = (target), .max = 1024                                                        \
    }

/* The value of --threads, or for 0 the number of cores that this process may use. */
size_t pm_cli_threads(uint64_t requested);

#define PM_DEFAULT_CONFIG "philomark.yaml"

/* Whether no config is named, and the default one is not there. */
bool pm_cli_lacks_config(const char *path);

/* The settings that options lay over the config's. Zeroed, there are none. */
typedef struct pm_cli_overrides {
    const char *tokenizer;
    bool repair, no_repair;
} pm_cli_overrides;

/* Loads a config (NULL for ./philomark.yaml) and shows its warnings. `overrides` may be NULL. */
pm_status pm_cli_load_config(const char *path, const pm_cli_overrides *overrides,
                             pm_config **config, pm_error *error);

/*
 * Appends the paths of the config (NULL for the default) and of the key, tokenizer and exclusions
 * files that it names, each ended by a NUL, for pm_corpus_options.reserved.
 */
pm_status pm_cli_config_files(const pm_config *config, const char *path, pm_buffer *out,
                              pm_error *error);

/* Refuses an output that would overwrite the config (NULL for the default) or a secret. */
pm_status pm_cli_check_output(const char *path, const char *config, pm_error *error);

/* Finds, before a long run, that its output could not be written. It makes no file. */
pm_status pm_cli_check_writable(const char *path, pm_error *error);

/* The file need not exist yet. */
bool pm_cli_same_file(const char *a, const char *b);

/* pm_corpus_open, with a hint for a user whose terminal is about to be read. */
pm_status pm_cli_open_corpus(pm_operands paths, const pm_corpus_options *options,
                             pm_corpus **corpus, pm_error *error);

/* Tells the user of a choice that a file's contents made, as pm_corpus_options.announce. */
void pm_cli_announce(void *unused, const char *source, const char *choice);

/* A clock that never goes back. */
double pm_cli_seconds(void);

/* Write one line to standard error, with control characters made harmless. */
__attribute__((format(printf, 1, 2))) void pm_cli_note(const char *format, ...);
__attribute__((format(printf, 1, 2))) void pm_cli_warn(const char *format, ...);
__attribute__((format(printf, 1, 2))) int pm_cli_fail(const char *format, ...); /* Returns 2. */

/* Writes all of `bytes`, or fails with a message about `name`. */
pm_status pm_cli_write(int descriptor, pm_slice bytes, const char *name, pm_error *error);
pm_status pm_cli_write_and_free(int descriptor, pm_buffer *text, const char *name, pm_error *error);

#endif
