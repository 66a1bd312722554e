/* philomark-gpu-check: proves the CUDA back end on this machine's GPU, and times it. */
#include "checks.h"
#include "timing.h"

#include "base/json_write.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2, EXIT_NO_GPU = 77 };

static const char usage[] =
    "Usage: philomark-gpu-check [OPTION...]\n"
    "Holds every CUDA kernel to the CPU reference, times them, and writes a JSON report.\n"
    "\n"
    "  -o, --output FILE  the report (default: philomark-gpu-report.json)\n"
    "      --only NAME    run one check, such as draw or timing\n"
    "      --effort N     1 to 100 (the default): below 100, fewer and smaller cases\n"
    "      --seed N       other random cases (default: 1)\n"
    "\n"
    "CUDA_VISIBLE_DEVICES chooses the GPU.\n"
    "Exit status: 0 passed, 1 failed, 2 wrong usage or I/O, 77 no GPU.\n";

typedef struct options {
    const char *output, *only;
    int effort, seed;
} options;

static const struct check {
    const char *name;
    void (*run)(trial *t); /* NULL for the timings */
} checks[] = {
    {"draw-vectors", check_draw_vectors},
    {"mask-vectors", check_mask_vectors},
    {"mask", check_mask},
    {"draw", check_draw},
    {"wide-rows", check_wide_rows},
    {"many-rows", check_many_rows},
    {"far-rows", check_far_rows},
    {"alignment", check_alignment},
    {"scan-turns", check_scan_turns},
    {"second-draws", check_second_draws},
    {"small-top-k", check_small_top_k},
    {"probabilities", check_probabilities},
    {"nucleus-edge", check_nucleus_edge},
    {"repeatability", check_repeatability},
    {"drafts", check_drafts},
    {"sampler", check_sampler},
    {"penalties", check_penalties},
    {"opening", check_opening},
    {"graph-replay", check_graph_replay},
    {"two-streams", check_two_streams},
    {"prf-vectors", check_prf_vectors},
    {"arithmetic", check_arithmetic},
    {"timing", NULL},
};

static _Noreturn void refuse(const char *problem, const char *argument)
{
    fprintf(stderr, "philomark-gpu-check: %s: %s\n", problem, argument);
    exit(EXIT_USAGE);
}

static int parse_number(const char *text, long high, const char *problem)
{
    char *end;
    const long value = strtol(text, &end, 10);
    if (end == text || *end || value < 1 || value > high)
        refuse(problem, text);
    return (int)value;
}

static const char *parse_check(const char *name)
{
    for (size_t i = 0; i < PM_COUNT(checks); i++)
        if (strcmp(name, checks[i].name) == 0)
            return name;
    fputs("The checks are:", stderr);
    for (size_t i = 0; i < PM_COUNT(checks); i++)
        fprintf(stderr, " %s%s", checks[i].name, i + 1 < PM_COUNT(checks) ? "" : "\n");
    refuse("no such check", name);
}

static options parse_options(int argc, char **argv)
{
    static const struct option names[] = {
        {"output", required_argument, NULL, 'o'}, {"only", required_argument, NULL, 'n'},
        {"effort", required_argument, NULL, 'e'}, {"seed", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0},
    };
    options o = {"philomark-gpu-report.json", NULL, FULL_EFFORT, 1};
    for (int name; (name = getopt_long(argc, argv, "o:h", names, NULL)) != -1;) {
        switch (name) {
        case 'o': o.output = optarg; break;
        case 'n': o.only = parse_check(optarg); break;
        case 'e': o.effort = parse_number(optarg, FULL_EFFORT, "--effort is from 1 to 100"); break;
        case 's': o.seed = parse_number(optarg, INT32_MAX, "--seed is from 1 to 2^31 - 1"); break;
        case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
        default: fputs(usage, stderr); exit(EXIT_USAGE);
        }
    }
    if (optind < argc)
        refuse("unexpected argument", argv[optind]);
    return o;
}

static void describe_device(pm_json_writer *json)
{
    const trial t = {.name = "device"};
    struct cudaDeviceProp properties;
    int device, driver;
    require_cuda(&t, cudaGetDevice(&device));
    require_cuda(&t, cudaGetDeviceProperties(&properties, device));
    require_cuda(&t, cudaDriverGetVersion(&driver));
    printf("philomark %s on %s\n", pm_version(), properties.name);

    pm_json_open(json, "device", '{');
    pm_json_put_string(json, "name", properties.name);
    pm_json_put_integer(json, "architecture", properties.major * 10 + properties.minor);
    pm_json_put_integer(json, "multiprocessors", properties.multiProcessorCount);
    pm_json_put_integer(json, "driver", driver);
    pm_json_put_integer(json, "runtime", CUDART_VERSION);
    pm_json_close(json, '}');
}

static void record_timing(void *timings, const timing *result)
{
    pm_json_writer *json = timings;
    if (!json->needs_comma)
        printf("\nMicroseconds a call, vocabulary %d\n%-30s %5s %9s %9s %9s\n", result->vocab_size,
               "workload", "rows", "philomark", "one read", "sort");
    printf("%-30s %5d %9.1f %9.1f", result->workload, result->rows, result->ours, result->floor);
    if (result->sort > 0)
        printf(" %9.1f", result->sort);
    putchar('\n');

    pm_json_open(json, NULL, '{');
    pm_json_put_string(json, "workload", result->workload);
    pm_json_put_integer(json, "rows", result->rows);
    pm_json_put_integer(json, "vocab_size", result->vocab_size);
    pm_json_put_float(json, "philomark_us", (float)result->ours);
    pm_json_put_float(json, "floor_us", (float)result->floor);
    if (result->sort > 0)
        pm_json_put_float(json, "sort_us", (float)result->sort);
    pm_json_close(json, '}');
}

static bool run_check(const struct check *check, const options *o, pm_json_writer *json,
                      pm_json_writer *timings)
{
    trial t = {.name = check->name, .effort = o->effort};
    t.random_state = (uint64_t)o->seed << 32 | (uint64_t)(check - checks);
    if (check->run)
        check->run(&t);
    else
        time_workloads(&t, record_timing, timings);

    const char *result = t.failure[0] ? "failed" : t.skipped[0] ? "skipped" : "passed";
    const char *reason = t.failure[0] ? t.failure : t.skipped;
    printf("%-14s %5d cases  %s%s%s\n", t.name, t.cases, result, *reason ? ": " : "", reason);
    fflush(stdout);
    pm_json_open(json, NULL, '{');
    pm_json_put_string(json, "name", t.name);
    pm_json_put_integer(json, "cases", t.cases);
    pm_json_put_string(json, "result", result);
    if (*reason)
        pm_json_put_string(json, "reason", reason);
    pm_json_close(json, '}');
    return !t.failure[0];
}

int main(int argc, char **argv)
{
    const options o = parse_options(argc, argv);
    pm_error error;
    if (pm_backend_check(PM_BACKEND_CUDA, &error) != PM_OK) {
        fprintf(stderr, "philomark-gpu-check: no GPU to check: %s\n", error.message);
        return EXIT_NO_GPU;
    }
    FILE *file = fopen(o.output, "w");
    if (!file)
        refuse(o.output, strerror(errno));

    pm_buffer report = {0}, times = {0};
    pm_json_writer json = {.out = &report, .style = PM_JSON_SPACED};
    pm_json_writer timings = {.out = &times, .style = PM_JSON_SPACED};
    pm_json_open(&json, NULL, '{');
    pm_json_put_integer(&json, "format", 1);
    pm_json_put_string(&json, "version", pm_version());
    describe_device(&json);
    pm_json_put_integer(&json, "effort", o.effort);
    pm_json_put_integer(&json, "seed", o.seed);
    pm_json_open(&json, "checks", '[');
    pm_json_open(&timings, NULL, '[');
    bool passed = true;
    for (size_t i = 0; i < PM_COUNT(checks); i++)
        if (!o.only || strcmp(o.only, checks[i].name) == 0)
            passed = run_check(&checks[i], &o, &json, &timings) && passed;
    pm_json_close(&timings, ']');
    pm_json_close(&json, ']');
    pm_json_put_verbatim(&json, "timings", pm_buffer_slice(&times));
    pm_json_put_flag(&json, "passed", passed);
    pm_json_close(&json, '}');

    if (report.failed || times.failed ||
        fprintf(file, "%.*s\n", (int)report.size, report.data) < 0 || fclose(file) != 0)
        refuse(o.output, strerror(errno));
    pm_buffer_free(&report);
    pm_buffer_free(&times);
    printf("%s; the report is in %s\n", passed ? "Passed" : "FAILED", o.output);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
