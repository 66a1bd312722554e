/*
 * Patterns that only repeat one class, as " ?[a-z]+", "\p{N}{1,3}" and "\s+$" do. Many tokenizers
 * chain several. Oniguruma classifies each character once, and a plain loop finds the runs.
 */
#ifndef PM_TEXT_STEPS_RUNS_H
#define PM_TEXT_STEPS_RUNS_H

#include "text/steps/pattern.h"

#include <oniguruma.h>

typedef struct pm_runs {
    OnigRegex prefix; /* One character that may come first, or NULL. */
    OnigRegex member; /* NULL if the pattern has another form. */
    size_t fewest, most;
    bool ends_line;
} pm_runs;

/* The size of the [class] that `source` starts with, or 0 if its end is in any doubt. */
size_t pm_class_size(pm_slice source);

/* `runs` starts zeroed, and `source` is a valid pattern. Both are false if memory ran out. */
bool pm_runs_compile(pm_runs *runs, pm_slice source, OnigEncoding encoding);
bool pm_runs_find(const pm_runs *runs, const pm_unicode *unicode, pm_slice text,
                  pm_matcher *matcher);

void pm_runs_release(pm_runs *runs);

#endif
