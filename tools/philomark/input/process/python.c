#include "input/process/python.h"

#include "base/portable.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool find_in(const char *folder, size_t length, char path[PATH_MAX])
{
    static const char *const names[] = {"python3", "python"};
    for (size_t i = 0; folder[0] == '/' && i < PM_COUNT(names); i++)
        if (snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folder, names[i]) < PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
    return false;
}

bool pm_python_beside_program(char path[PATH_MAX])
{
    char program[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", program) ? dirname(program) : "";
    return find_in(folder, strlen(folder), path);
}

bool pm_python_on_path(char path[PATH_MAX])
{
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        const size_t length = strcspn(rest, ":");
        if (find_in(rest, length, path))
            return true;
        rest += length;
    }
    return false;
}
