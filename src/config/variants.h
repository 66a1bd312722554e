/* Configs that are made from another one. Each keeps its origin alive. */
#ifndef PM_CONFIG_VARIANTS_H
#define PM_CONFIG_VARIANTS_H

#include "config/config.h"

#define PM_MAX_VARIANTS 16384

/*
 * Makes a config that detects the active profile's mark in ids, and nothing else: it has no other
 * profile and names no tokenizer or exclusions.
 */
pm_status pm_config_mark_alone(const pm_config *config, pm_config **alone, pm_error *error);

/*
 * Makes a ring that tries each profile's key under every algorithm, keyed function and width that
 * can take it, and with each tokenizer: the config's own, and then `tokenizers`. A variant has the
 * name of its profile and no exclusions. The ring repairs text.
 *
 * Returns PM_ERR_LIMIT past PM_MAX_VARIANTS.
 */
pm_status pm_config_vary(const pm_config *config, const char *const *tokenizers,
                         size_t n_tokenizers, pm_config **ring, pm_error *error);

/* Whether two marks score alike at each width. Of such profiles, only the first is varied. */
bool pm_marks_vary_alike(const pm_mark *a, const pm_mark *b);

#endif
