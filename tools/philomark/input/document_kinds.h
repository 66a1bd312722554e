/* The files that are the converter's to read. */
#ifndef PM_INPUT_DOCUMENT_KINDS_H
#define PM_INPUT_DOCUMENT_KINDS_H

#include "input/format.h"

#define PM_INSTALL_DOCUMENTS "pip install 'philomark[documents]'"

typedef struct pm_document_kind {
    const char *suffix;
    const pm_format *unconverted; /* How it is read without the converter; NULL if it cannot be. */
} pm_document_kind;

/* Goes by the name alone. NULL if the file is no document. */
const pm_document_kind *pm_document_kind_of(const char *path);

#endif
