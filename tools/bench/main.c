#include "bench.h"

#include "base/portable.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const struct suite {
    const char *name;
    void (*run)(bench *run);
} suites[] = {
    {"sampling", bench_sampling},
#ifdef PM_WITH_LLAMA
    {"llama", bench_llama},
#endif
    {"detection", bench_detection},
};

static const char usage[] =
    "usage: philomark-bench [OPTION...] [SUITE...]\n"
    "Times philomark beside its peers. It fails unless its own output is detected.\n"
    "\n"
    "  --backend NAME  scalar, avx2, avx512 or neon; the fastest by default\n"
    "  --logits FILE   also time rows that tools/bench/save_logits.py took from a model\n"
    "  --only TEXT     only the work whose name holds TEXT\n"
    "  --quick         check that everything runs; the times are not to be trusted\n"
    "  --json          print JSON Lines in place of a table\n";

static pm_backend backend_named(const char *name)
{
    for (pm_backend backend = 0; pm_backend_name(backend); backend++)
        if (backend != PM_BACKEND_CUDA && strcmp(name, pm_backend_name(backend)) == 0) {
            BENCH_MUST(pm_backend_check(backend, &error));
            return backend == PM_BACKEND_AUTO ? pm_backend_auto() : backend;
        }
    bench_fail("there is no CPU back end \"%s\"; philomark-gpu-check times CUDA", name);
}

static const struct suite *suite_named(const char *name)
{
    for (size_t i = 0; i < PM_COUNT(suites); i++)
        if (strcmp(name, suites[i].name) == 0)
            return &suites[i];
    bench_fail("there is no suite \"%s\"; --help lists them", name);
}

static void print_usage(FILE *to)
{
    fprintf(to, "%s\nSuites, all by default:", usage);
    for (size_t i = 0; i < PM_COUNT(suites); i++)
        fprintf(to, " %s", suites[i].name);
    fputc('\n', to);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'},
        {"logits", required_argument, NULL, 'l'},
        {"only", required_argument, NULL, 'o'},
        {"quick", no_argument, NULL, 'q'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bench run = {.backend = pm_backend_auto()};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'b': run.backend = backend_named(optarg); break;
        case 'l': run.logits_path = optarg; break;
        case 'o': run.only = optarg; break;
        case 'q': run.quick = true; break;
        case 'j': run.json = true; break;
        case 'h': print_usage(stdout); return EXIT_SUCCESS;
        default: print_usage(stderr); return 2;
        }
    }
    for (int i = optind; i < argc; i++)
        suite_named(argv[i]);
    for (int i = optind; i < argc; i++)
        suite_named(argv[i])->run(&run);
    for (size_t i = 0; optind == argc && i < PM_COUNT(suites); i++)
        suites[i].run(&run);
    if (!run.last_unit)
        bench_fail("no work was chosen");
    return EXIT_SUCCESS;
}
