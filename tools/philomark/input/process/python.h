/* Finding the Python that runs the converter. */
#ifndef PM_INPUT_PROCESS_PYTHON_H
#define PM_INPUT_PROCESS_PYTHON_H

#include <limits.h>
#include <stdbool.h>

/* The one in the folder of the running program, as in a virtual environment. */
bool pm_python_beside_program(char path[PATH_MAX]);

/* The first on PATH. Relative folders are passed over, as they may lead into the corpus. */
bool pm_python_on_path(char path[PATH_MAX]);

#endif
