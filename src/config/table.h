/* The settings of a profile. */
#ifndef PM_CONFIG_TABLE_H
#define PM_CONFIG_TABLE_H

#include "config/config.h"

/* A table gives each of its rows in turn, and then NULL. The offsets are in a pm_profile. */
typedef const pm_setting *pm_setting_table(size_t index);

pm_setting_table pm_common_table;   /* what all schemes have */
pm_setting_table pm_config_table;   /* those, and then the rows of each scheme */
pm_setting_table pm_sampling_table; /* what goes inside `sampling` */

pm_profile pm_default_profile(void);

/* The setting with this name, or NULL. */
const pm_setting *pm_setting_find(pm_setting_table *table, const char *name);

/* Whether the profile's scheme has a use for the setting of this name. */
bool pm_profile_takes(const pm_profile *profile, const char *name);

/* Whether `text` is one of the setting's choices, if it has any. */
bool pm_setting_offers(const pm_setting *setting, const char *text);

/* The setting whose name is the fewest edits away. */
const pm_setting *pm_setting_nearest(pm_setting_table *table, const char *name);

#endif
