#include "tools/bench/scratch.h"

#include "bench.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *environment_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

void workshop_open(workshop *shop)
{
    snprintf(shop->folder, sizeof shop->folder, "%s/philomark-bench-XXXXXX",
             environment_or("TMPDIR", "/tmp"));
    if (!mkdtemp(shop->folder))
        bench_fail("cannot make %s: %s", shop->folder, strerror(errno));
}

void workshop_close(const workshop *shop)
{
    DIR *folder = opendir(shop->folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(shop->folder);
}

workshop_path workshop_file(const workshop *shop, const char *name)
{
    workshop_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", shop->folder, name);
    return path;
}

static FILE *open_file(const workshop *shop, const char *name)
{
    FILE *file = fopen(workshop_file(shop, name).text, "rb");
    if (!file)
        bench_fail("cannot read %s in %s: %s", name, shop->folder, strerror(errno));
    return file;
}

char *workshop_read(const workshop *shop, const char *name, size_t *size)
{
    FILE *file = open_file(shop, name);
    struct stat about;
    *size = fstat(fileno(file), &about) == 0 ? (size_t)about.st_size : 0;
    char *bytes = bench_allocate(*size + 1, 1);
    *size = fread(bytes, 1, *size, file);
    bytes[*size] = '\0';
    fclose(file);
    return bytes;
}

static size_t count_lines(const workshop *shop, const char *name)
{
    FILE *file = open_file(shop, name);
    size_t lines = 0;
    for (int byte; (byte = getc_unlocked(file)) != EOF;)
        lines += byte == '\n';
    fclose(file);
    return lines;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

/* Its streams go to the files "output" and "messages". With posix_spawn in place of fork, its
 * peak memory would start at our own. */
static process_cost run_program(const workshop *shop, const char *const *arguments)
{
    fflush(NULL);
    const double start = bench_wall_clock();
    const pid_t child = fork();
    if (child == 0) {
        if (freopen(workshop_file(shop, "output").text, "w", stdout) &&
            freopen(workshop_file(shop, "messages").text, "w", stderr))
            execvp(arguments[0], (char *const *)arguments);
        perror(arguments[0]);
        fflush(stderr);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) != child)
        bench_fail("cannot run %s: %s", arguments[0], strerror(errno));
    if (status != 0) {
        size_t size;
        fputs(workshop_read(shop, "messages", &size), stderr);
        workshop_close(shop);
        bench_fail("%s failed", arguments[0]);
    }
    return (process_cost){seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
                          bench_wall_clock() - start, (double)usage.ru_maxrss / 1024};
}

process_cost workshop_detect(const workshop *shop, const char *name, int threads)
{
    const workshop_path config = workshop_file(shop, "philomark.yaml");
    const workshop_path input = workshop_file(shop, name);
    char count[16];
    snprintf(count, sizeof count, "%d", threads);
    const process_cost cost =
        run_program(shop, (const char *[]){PM_COMMAND, "detect", "-c", config.text, "--threads",
                                           count, input.text, NULL});
    if (count_lines(shop, "output") != count_lines(shop, name))
        bench_fail("philomark detect gave the wrong number of results for %s", input.text);
    return cost;
}

peer_answer workshop_python(const workshop *shop, const char *verb, const char *first,
                            const char *second)
{
    setenv("PYTHONPATH", PM_SOURCE_DIR, 1);
    run_program(shop, (const char *[]){environment_or("PYTHON", "python3"), "-m",
                                       "tools.bench.detection_peers", verb, first, second, NULL});
    size_t size;
    char *output = workshop_read(shop, "output", &size), *rest;
    peer_answer answer = {.seconds = strtod(output, &rest)};
    answer.total = strtod(rest, NULL);
    free(output);
    return answer;
}
