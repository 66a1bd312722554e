#include "cli/program.h"

#include "base/error.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

extern char **environ;

static bool can_run(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static pm_status search(const char *name, char path[PATH_MAX], pm_error *error)
{
    if (strchr(name, '/')) {
        if (access(name, X_OK) != 0)
            return pm_fail_io(error, errno, "run", name);
        snprintf(path, PATH_MAX, "%s", name);
        return can_run(path) ? PM_OK : pm_fail_io(error, EACCES, "run", name);
    }
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":"); /* An empty one is the current folder. */
        const int size =
            snprintf(path, PATH_MAX, "%.*s/%s", PM_MAX(length, 1), length ? folder : ".", name);
        if (size < PATH_MAX && can_run(path))
            return PM_OK;
        folder += length;
        if (*folder == '\0')
            return PM_FAIL(error, PM_ERR_IO, "there is no program %s on PATH", name);
    }
}

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* False if the file is neither a script nor a program with the word size of this one. */
static bool read_header(int file, pm_program *program)
{
    ElfW(Ehdr) header;
    program->is_script = read_at(file, &header, 2, 0) && memcmp(&header, "#!", 2) == 0;
    if (program->is_script)
        return true;
    if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32))
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) part;
        if (!read_at(file, &part, sizeof part, header.e_phoff + i * sizeof part))
            return false;
        if (part.p_type == PT_INTERP)
            return part.p_filesz < sizeof program->loader &&
                   read_at(file, program->loader, part.p_filesz, part.p_offset);
    }
    return true;
}

static bool gains_privileges(int descriptor)
{
    struct stat file;
    return fstat(descriptor, &file) != 0 || (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
           (file.st_mode & S_ISGID && file.st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(descriptor, "security.capability", NULL, 0) > 0);
}

pm_status pm_program_find(const char *name, pm_program *program, pm_error *error)
{
    *program = (pm_program){0};
    PM_TRY(search(name, program->path, error));
    const int file = open(program->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return pm_fail_io(error, errno, "read", program->path);
    const bool is_known = read_header(file, program);
    program->gains_privileges = !program->is_script && gains_privileges(file);
    close(file);
    return is_known ? PM_OK : pm_fail_io(error, ENOEXEC, "run", program->path);
}

static int spawn_into(int output, char *const *words, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause != 0)
        return cause;
    cause = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (cause == 0)
        cause = posix_spawn(child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

pm_status pm_program_libraries(const pm_program *program, pm_buffer *listing, pm_error *error)
{
    /* The loader would take $ORIGIN from the folder of a link, and not from the program's. */
    char real[PATH_MAX];
    int ends[2];
    if (!realpath(program->path, real) || pipe(ends) != 0)
        return pm_fail_io(error, errno, "inspect", program->path);
    pid_t child = 0;
    const int cause =
        spawn_into(ends[1], (char *[]){(char *)program->loader, "--list", real, NULL}, &child);
    close(ends[1]);
    char chunk[4096];
    for (ssize_t size; (size = read(ends[0], chunk, sizeof chunk)) > 0;)
        pm_buffer_append(listing, chunk, (size_t)size);
    close(ends[0]);
    if (cause != 0)
        return pm_fail_io(error, cause, "run the loader", program->loader);

    int status = 0;
    waitpid(child, &status, 0);
    if (status != 0)
        return PM_FAIL(error, PM_ERR_IO, "the libraries of %.400s do not load", program->path);
    return pm_allocated(pm_buffer_append(listing, "", 1), error);
}
