/* Notes for the user, when a file's contents chose its format or the field that is scored. */
#ifndef PM_INPUT_CHOICES_H
#define PM_INPUT_CHOICES_H

#include "base/array.h"

#include <stdarg.h>
#include <stdio.h>

/* How the words start if even a user who asked for quiet should hear them. */
#define PM_WARNING "warning: "

typedef struct pm_reading_choice {
    const char *source; /* The first file that it was made for. */
    char words[200];
} pm_reading_choice;

typedef PM_ARRAY(pm_reading_choice) pm_reading_choices;

/* Returns whether the choice is new to the list. */
__attribute__((format(printf, 3, 4))) static inline bool
pm_choices_add(pm_reading_choices *choices, const char *source, const char *format, ...)
{
    pm_reading_choice choice = {.source = source};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(choice.words, sizeof choice.words, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < choices->count; i++)
        if (strcmp(choices->items[i].words, choice.words) == 0)
            return false;
    return PM_PUSH(*choices, choice);
}

#endif
