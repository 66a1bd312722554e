/* The part of a report that lets someone else check it: what was scanned, and with what. */
#ifndef PM_OUTPUT_PROVENANCE_H
#define PM_OUTPUT_PROVENANCE_H

#include "output/page.h"

/* Errors are left on the stream. */
void pm_provenance_write(FILE *out, const pm_findings *found);

#endif
