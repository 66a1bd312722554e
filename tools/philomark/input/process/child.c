#define _GNU_SOURCE /* For pipe2, F_SETSIG and environ. */
#include "input/process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_of(const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

/* Of two settings of one name, getenv finds the first. */
static const char **environment_with(const char *const *added)
{
    const size_t n_added = count_of(added), count = n_added + count_of((const char **)environ);
    const char **settings = calloc(count + 1, sizeof *settings);
    for (size_t i = 0; settings && i < count; i++)
        settings[i] = i < n_added ? added[i] : environ[i - n_added];
    return settings;
}

/*
 * Has the kernel kill this process group when the pipe loses its writer. PR_SET_PDEATHSIG would not
 * do, as it fires when the thread that forked ends.
 */
static bool hold_lifeline(int pipe)
{
    return setpgid(0, 0) == 0 && fcntl(pipe, F_SETOWN, -getpid()) == 0 &&
           fcntl(pipe, F_SETSIG, SIGKILL) == 0 && fcntl(pipe, F_SETFL, O_ASYNC) == 0 &&
           fcntl(pipe, F_DUPFD, STDERR_FILENO + 1) >= 0;
}

/* The parent has threads, so this makes system calls and nothing more. */
static _Noreturn void become(const char *const *words, const char **settings, int socket,
                             int lifeline)
{
    /* If the parent had closed a standard stream, either might lie in its place. */
    const int talk = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (hold_lifeline(lifeline) && dup2(talk, STDIN_FILENO) >= 0 &&
        dup2(talk, STDOUT_FILENO) >= 0 &&
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO) >= 0 && chdir("/") == 0)
        execve(words[0], (char *const *)words, (char *const *)settings);
    _exit(127);
}

int pm_child_start(pm_child *child, const char *const *words, const char *const *added)
{
    int sockets[2] = {-1, -1}, lifeline[2] = {-1, -1};
    const char **settings = environment_with(added);
    const bool is_ready = settings &&
                          socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                          pipe2(lifeline, O_CLOEXEC) == 0;
    const pid_t id = is_ready ? fork() : -1;
    if (id == 0)
        become(words, settings, sockets[0], lifeline[0]);
    const int cause = id < 0 ? errno : 0;
    free((void *)settings);
    close(sockets[0]);
    close(lifeline[0]);
    if (cause) {
        close(sockets[1]);
        close(lifeline[1]);
    } else {
        *child = (pm_child){id, sockets[1], lifeline[1]};
    }
    return cause;
}

int pm_child_stop(pm_child *child)
{
    int status = 0;
    if (child->id == 0)
        return status;
    kill(-child->id, SIGKILL); /* A fork of this process may hold the lifeline too. */
    close(child->lifeline);
    close(child->socket);
    while (waitpid(child->id, &status, 0) < 0 && errno == EINTR)
        continue;
    *child = (pm_child){0};
    return status;
}
