/* The steps of repair, in the order that they run. Each edits its editor's input, valid UTF-8. */
#ifndef PM_TEXT_REPAIR_STEPS_H
#define PM_TEXT_REPAIR_STEPS_H

#include "text/steps/editor.h"

/* Line ends, invisible characters, odd spaces and typographic quotes. */
void pm_repair_characters(pm_editor *editor);

void pm_repair_reply_marks(pm_editor *editor);
void pm_repair_hard_wraps(pm_editor *editor);
void pm_repair_doubled_spaces(pm_editor *editor);
void pm_repair_look_alikes(pm_editor *editor);

#endif
