/* A config from the inside. */
#ifndef PM_CORE_CONFIG_H
#define PM_CORE_CONFIG_H

#include "core/scheme.h"

#include <philomark/config.h>

/* The active profile's scheme and its defaults for requests. NULL if `config` is. */
const pm_scheme *pm_config_scheme(const pm_config *config);
const pm_settings *pm_config_settings(const pm_config *config);

#endif
