/* Turning YAML into profiles. No message ever quotes a value: it might be a misplaced key. */
#ifndef PM_CONFIG_READER_H
#define PM_CONFIG_READER_H

#include "config/table.h"

#include <yaml.h>

/* One source of settings: a file, a string, or a program's overrides. */
typedef struct pm_reader {
    pm_config *config;  /* owns what is read */
    const char *origin; /* names the source in messages */
    const char *folder; /* for relative paths; NULL is the current one */
    bool has_lines;     /* false for overrides */
    pm_error *error;

    bool loaded;
    yaml_document_t document;
    yaml_node_t *profiles; /* the value of `profiles`, once the top level is read */
} pm_reader;

/* Fills the reader's document. Call pm_reader_close afterwards, even on failure. */
pm_status pm_reader_parse(pm_reader *reader, const char *yaml, size_t length);
pm_status pm_reader_gather(pm_reader *reader, const pm_override *overrides, size_t n_overrides);
void pm_reader_close(pm_reader *reader);

/* Lays the document's top level over `top`. The profiles wait until that is complete. */
pm_status pm_read_top_level(pm_reader *reader, pm_profile *top);

/* Gives the config its profiles: those of the document over `top`, or else `top` alone. */
pm_status pm_read_profiles(pm_reader *reader, const pm_profile *top);

/* Once the profiles are read, refuses a setting at the top level that none of their schemes has. */
pm_status pm_check_top_level(pm_reader *reader);

/* Writes a message that starts with its place. Line 0 is no line. */
__attribute__((format(printf, 3, 4))) void pm_reader_explain(const pm_reader *reader, size_t line,
                                                             const char *format, ...);

#define PM_READER_FAIL(reader, line, status, ...)                                                  \
    (pm_reader_explain(reader, line, __VA_ARGS__), (pm_status)(status))
#define PM_READER_NO_MEMORY(reader) PM_READER_FAIL(reader, 0, PM_ERR_MEMORY, "out of memory")

#endif
