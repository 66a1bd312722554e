/* The repairer, for the rest of this library. */
#ifndef PM_TEXT_REPAIR_REPAIRER_H
#define PM_TEXT_REPAIR_REPAIRER_H

#include "base/bytes.h"

#include <philomark/text.h>

/* pm_repairer_repair in place, for a text that is known to be UTF-8. */
pm_status pm_repairer_run(pm_repairer *repairer, pm_slice *text, pm_error *error);

#endif
