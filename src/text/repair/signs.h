/* One quick pass over a text, which tells the steps of repair that cannot change it. */
#ifndef PM_TEXT_REPAIR_SIGNS_H
#define PM_TEXT_REPAIR_SIGNS_H

#include "base/bytes.h"

enum {
    PM_SIGN_ODD_BYTE = 1,   /* A CR, or anything but ASCII. */
    PM_SIGN_REPLY_MARK = 2, /* A line that starts with >. */
    PM_SIGN_OPEN_LINE = 4,  /* A line that may end in mid-sentence. */
    PM_SIGN_TWO_SPACES = 8
};

unsigned pm_signs_of_damage(pm_slice text);

#endif
