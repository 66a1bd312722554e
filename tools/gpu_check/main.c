/* philomark-gpu-check: proves the CUDA back end on this machine's GPU, and times it. */
#include "checks.h"
#include "timing.h"

#include <errno.h>
#include <getopt.h>
#include <json.h>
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
    {"nucleus-edge", check_nucleus_edge},
    {"repeatability", check_repeatability},
    {"drafts", check_drafts},
    {"sampler", check_sampler},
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

static void put_text(json_object *object, const char *name, const char *text)
{
    json_object_object_add(object, name, json_object_new_string(text));
}

static void put_int(json_object *object, const char *name, int64_t value)
{
    json_object_object_add(object, name, json_object_new_int64(value));
}

static void put_microseconds(json_object *object, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.2f", value);
    json_object_object_add(object, name, json_object_new_double_s(value, text));
}

static json_object *describe_device(void)
{
    const trial t = {.name = "device"};
    struct cudaDeviceProp properties;
    int device, driver;
    require_cuda(&t, cudaGetDevice(&device));
    require_cuda(&t, cudaGetDeviceProperties(&properties, device));
    require_cuda(&t, cudaDriverGetVersion(&driver));
    printf("philomark %s on %s\n", pm_version(), properties.name);

    json_object *description = json_object_new_object();
    put_text(description, "name", properties.name);
    put_int(description, "architecture", properties.major * 10 + properties.minor);
    put_int(description, "multiprocessors", properties.multiProcessorCount);
    put_int(description, "driver", driver);
    put_int(description, "runtime", CUDART_VERSION);
    return description;
}

static void record_timing(void *timings, const timing *result)
{
    if (json_object_array_length(timings) == 0)
        printf("\nMicroseconds a call, vocabulary %d\n%-30s %5s %9s %9s %9s\n", result->vocab_size,
               "workload", "rows", "philomark", "one read", "sort");
    printf("%-30s %5d %9.1f %9.1f", result->workload, result->rows, result->ours, result->floor);
    if (result->sort > 0)
        printf(" %9.1f", result->sort);
    putchar('\n');

    json_object *entry = json_object_new_object();
    put_text(entry, "workload", result->workload);
    put_int(entry, "rows", result->rows);
    put_int(entry, "vocab_size", result->vocab_size);
    put_microseconds(entry, "philomark_us", result->ours);
    put_microseconds(entry, "floor_us", result->floor);
    if (result->sort > 0)
        put_microseconds(entry, "sort_us", result->sort);
    json_object_array_add(timings, entry);
}

static bool run_check(const struct check *check, const options *o, json_object *report)
{
    trial t = {.name = check->name, .effort = o->effort};
    t.random_state = (uint64_t)o->seed << 32 | (uint64_t)(check - checks);
    if (check->run)
        check->run(&t);
    else
        time_workloads(&t, record_timing, json_object_object_get(report, "timings"));

    const char *result = t.failure[0] ? "failed" : t.skipped[0] ? "skipped" : "passed";
    const char *reason = t.failure[0] ? t.failure : t.skipped;
    printf("%-14s %5d cases  %s%s%s\n", t.name, t.cases, result, *reason ? ": " : "", reason);
    fflush(stdout);
    json_object *entry = json_object_new_object();
    put_text(entry, "name", t.name);
    put_int(entry, "cases", t.cases);
    put_text(entry, "result", result);
    if (*reason)
        put_text(entry, "reason", reason);
    json_object_array_add(json_object_object_get(report, "checks"), entry);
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

    json_object *report = json_object_new_object();
    put_int(report, "format", 1);
    put_text(report, "version", pm_version());
    json_object_object_add(report, "device", describe_device());
    put_int(report, "effort", o.effort);
    put_int(report, "seed", o.seed);
    json_object_object_add(report, "checks", json_object_new_array());
    json_object_object_add(report, "timings", json_object_new_array());
    bool passed = true;
    for (size_t i = 0; i < PM_COUNT(checks); i++)
        if (!o.only || strcmp(o.only, checks[i].name) == 0)
            passed = run_check(&checks[i], &o, report) && passed;
    json_object_object_add(report, "passed", json_object_new_boolean(passed));

    const char *text = json_object_to_json_string_ext(report, JSON_C_TO_STRING_PRETTY);
    if (!text || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
        refuse(o.output, strerror(errno));
    json_object_put(report);
    printf("%s; the report is in %s\n", passed ? "Passed" : "FAILED", o.output);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
