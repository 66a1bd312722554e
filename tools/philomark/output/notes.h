/* Carrying results from the thread that scored them to the HTML report, which takes them in order.
 */
#ifndef PM_OUTPUT_NOTES_H
#define PM_OUTPUT_NOTES_H

#include "output/report.h"
#include "output/result.h"

/* Appends a copy of all that the report needs. The size of `notes` must be a multiple of 8. */
void pm_notes_add(pm_buffer *notes, const pm_result *result);

pm_status pm_notes_report(pm_slice notes, html_report *report, pm_error *error);

#endif
