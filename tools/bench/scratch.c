#include "tools/bench/scratch.h"

#include "base/files.h"
#include "bench.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *environment_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

void scratch_open(scratch_folder *scratch)
{
    snprintf(scratch->folder, sizeof scratch->folder, "%s/philomark-bench-XXXXXX",
             environment_or("TMPDIR", "/tmp"));
    if (!mkdtemp(scratch->folder))
        bench_fail("cannot make %s: %s", scratch->folder, strerror(errno));
}

void scratch_close(const scratch_folder *scratch)
{
    DIR *folder = opendir(scratch->folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(scratch->folder);
}

scratch_path scratch_file(const scratch_folder *scratch, const char *name)
{
    scratch_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", scratch->folder, name);
    return path;
}

char *scratch_read(const scratch_folder *scratch, const char *name, size_t *size)
{
    char *bytes;
    const int cause = pm_read_file(scratch_file(scratch, name).text, 1 << 28, &bytes, size);
    if (cause)
        bench_fail("cannot read %s in %s: %s", name, scratch->folder, strerror(cause));
    return bytes;
}

/* Holds little memory, which would count in the peak of the next program that we start. */
static size_t count_lines(const scratch_folder *scratch, const char *name)
{
    FILE *file = fopen(scratch_file(scratch, name).text, "rb");
    if (!file)
        bench_fail("cannot read %s in %s: %s", name, scratch->folder, strerror(errno));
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
static process_cost run_program(const scratch_folder *scratch, const char *const *arguments)
{
    fflush(NULL);
    const double start = bench_wall_clock();
    const pid_t child = fork();
    if (child == 0) {
        if (freopen(scratch_file(scratch, "output").text, "w", stdout) &&
            freopen(scratch_file(scratch, "messages").text, "w", stderr))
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
        fputs(scratch_read(scratch, "messages", &size), stderr);
        scratch_close(scratch);
        bench_fail("%s failed", arguments[0]);
    }
    return (process_cost){seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
                          bench_wall_clock() - start, (double)usage.ru_maxrss / 1024};
}

process_cost scratch_detect(const scratch_folder *scratch, scan_options options)
{
    const scratch_path config = scratch_file(scratch, "philomark.yaml");
    const scratch_path input = scratch_file(scratch, options.input);
    const scratch_path gpt2 = scratch_file(scratch, "gpt2.json");
    char threads[16];
    snprintf(threads, sizeof threads, "%d", options.threads);
    const process_cost cost = run_program(
        scratch, (const char *[]){PM_COMMAND, "detect", "-c", config.text, "--tokenizer",
                                  options.tokenizer ? options.tokenizer : gpt2.text, "--threads",
                                  threads, input.text, options.repairs ? "--repair" : NULL, NULL});
    if (count_lines(scratch, "output") != count_lines(scratch, options.input))
        bench_fail("philomark detect gave the wrong number of results for %s", input.text);
    return cost;
}

peer_answer scratch_python(const scratch_folder *scratch, const char *verb, const char *first,
                           const char *second)
{
    setenv("PYTHONPATH", PM_SOURCE_DIR, 1);
    run_program(scratch,
                (const char *[]){environment_or("PYTHON", "python3"), "-m",
                                 "tools.bench.detection_peers", verb, first, second, NULL});
    size_t size;
    char *output = scratch_read(scratch, "output", &size), *rest;
    peer_answer answer = {.seconds = strtod(output, &rest)};
    answer.total = strtod(rest, NULL);
    free(output);
    return answer;
}
