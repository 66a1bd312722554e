/*
 * Detection: scoring ids, the whole command, and the tokenizer alone. A peer must give our ids or
 * scores. PHILOMARK_TOKENIZERS may name a folder of more tokenizers to time beside GPT-2's.
 */
#include "bench.h"
#include "tools/bench/scratch.h"

#include "base/portable.h"

#include <philomark/text.h>

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 5, SHORT_TEXT = 300, LONG_TEXT = 4000, NUM_IDS = 600000, QUICK_SHRINK = 200 };

typedef struct suite {
    bench *run;
    scratch_folder scratch;
    bool is_prepared;
} suite;

static int rounds(const suite *s)
{
    return s->run->quick ? 1 : ROUNDS;
}

/* Whether to do the work. If so, the corpora are ready. */
static bool begin(suite *s, const char *work)
{
    if (!bench_wants(s->run, work))
        return false;
    if (!s->is_prepared) {
        char shrink[16];
        snprintf(shrink, sizeof shrink, "%d", s->run->quick ? QUICK_SHRINK : 1);
        scratch_open(&s->scratch);
        scratch_python(&s->scratch, "prepare", s->scratch.folder, shrink);
    }
    return s->is_prepared = true;
}

static void report(const suite *s, const char *work, const char *unit, double ours,
                   const char *peer, double theirs)
{
    bench_report(s->run, &(bench_result){work, unit, ours, peer, theirs, 0});
}

/* The median of each figure. */
static process_cost command_cost(const suite *s, const char *name, int threads)
{
    double cpu[ROUNDS], wall[ROUNDS], peak[ROUNDS];
    const size_t count = (size_t)rounds(s);
    for (size_t i = 0; i < count; i++) {
        const process_cost cost =
            scratch_detect(&s->scratch, (scan_options){name, .threads = threads});
        cpu[i] = cost.cpu_seconds;
        wall[i] = cost.wall_seconds;
        peak[i] = cost.peak_mib;
    }
    return (process_cost){bench_median(cpu, count), bench_median(wall, count),
                          bench_median(peak, count)};
}

static void time_threads(suite *s)
{
    const char *work = "command, two threads";
    if (begin(s, work))
        report(s, work, "wall ms", command_cost(s, "English.jsonl", 2).wall_seconds * 1e3,
               "one thread", command_cost(s, "English.jsonl", 1).wall_seconds * 1e3);
}

/* The two take turns, so that a drift of the machine slows both alike. */
static void time_repair(suite *s, const char *work, const char *name)
{
    if (!begin(s, work))
        return;
    double with[ROUNDS], without[ROUNDS];
    const size_t count = (size_t)rounds(s);
    for (size_t i = 0; i < count; i++) {
        without[i] = scratch_detect(&s->scratch, (scan_options){name, .threads = 1}).cpu_seconds;
        with[i] = scratch_detect(&s->scratch, (scan_options){name, .threads = 1, .repairs = true})
                      .cpu_seconds;
    }
    report(s, work, "CPU ms", bench_median(with, count) * 1e3, "without repair",
           bench_median(without, count) * 1e3);
}

static void time_growth(suite *s)
{
    static const struct {
        const char *work, *whole, *tenth;
    } inputs[] = {
        {"command, a corpus", "English.jsonl", "tenth-English.jsonl"},
        {"command, a record of 100 MB", "record.jsonl", "tenth-record.jsonl"},
        {"command, a word of 10 MB", "word.jsonl", "tenth-word.jsonl"},
    };
    process_cost whole[PM_COUNT(inputs)] = {0}, tenth[PM_COUNT(inputs)] = {0};
    for (size_t i = 0; i < PM_COUNT(inputs); i++) {
        if (!begin(s, inputs[i].work))
            continue;
        whole[i] = command_cost(s, inputs[i].whole, 1);
        tenth[i] = command_cost(s, inputs[i].tenth, 1);
        report(s, inputs[i].work, "CPU ms", whole[i].cpu_seconds * 1e3, "ten times a tenth of it",
               10 * tenth[i].cpu_seconds * 1e3);
    }
    for (size_t i = 0; i < PM_COUNT(inputs); i++)
        if (bench_wants(s->run, inputs[i].work))
            report(s, inputs[i].work, "peak MiB", whole[i].peak_mib, "a tenth of it",
                   tenth[i].peak_mib);
}

/* Encodes texts that end in NUL, from a cold cache. Keeps the first `room` ids. */
static peer_answer encode_all(const pm_tokenizer *tokenizer, const char *texts, size_t size,
                              int32_t *kept, size_t room)
{
    pm_encoder *encoder;
    BENCH_MUST(pm_encoder_create(tokenizer, &encoder, &error));
    const double start = bench_thread_clock();
    int64_t total = 0;
    for (size_t at = 0, n_kept = 0; at < size;) {
        const size_t length = strlen(texts + at);
        const int32_t *tokens;
        size_t count;
        BENCH_MUST(pm_encoder_encode(encoder, texts + at, length, &tokens, &count, NULL, &error));
        for (size_t i = 0; i < count; i++)
            total += tokens[i];
        for (size_t i = 0; i < count && n_kept < room; i++)
            kept[n_kept++] = tokens[i];
        at += length + 1;
    }
    const peer_answer answer = {bench_thread_clock() - start, (double)total};
    pm_encoder_destroy(encoder);
    return answer;
}

typedef struct tokenizer_file {
    char name[NAME_MAX]; /* Without .json. */
    const char *path;    /* NULL for GPT-2's, which is in the scratch folder. */
} tokenizer_file;

static scratch_path path_of(const suite *s, const tokenizer_file *file)
{
    scratch_path path = scratch_file(&s->scratch, "gpt2.json");
    if (file->path)
        snprintf(path.text, sizeof path.text, "%s", file->path);
    return path;
}

/* The whole command beside the peer, in turns. `verb` says which of the peer's work counts. */
static void time_command(suite *s, const tokenizer_file *file, const char *texts, const char *verb,
                         const char *peer)
{
    char work[2 * NAME_MAX], input[NAME_MAX];
    snprintf(work, sizeof work, "command, %s, %s", texts, file->name);
    snprintf(input, sizeof input, "%s.jsonl", texts);
    if (!begin(s, work))
        return;
    const scratch_path path = path_of(s, file), plain = scratch_file(&s->scratch, texts);
    double ours[ROUNDS], theirs[ROUNDS];
    const size_t count = (size_t)rounds(s);
    for (size_t i = 0; i < count; i++) {
        theirs[i] = scratch_python(&s->scratch, verb, path.text, plain.text).seconds;
        ours[i] =
            scratch_detect(&s->scratch, (scan_options){input, path.text, .threads = 1}).cpu_seconds;
    }
    report(s, work, "CPU ms", bench_median(ours, count) * 1e3, peer,
           bench_median(theirs, count) * 1e3);
}

static void time_encoding(suite *s, const tokenizer_file *file, const char *language)
{
    char work[2 * NAME_MAX];
    snprintf(work, sizeof work, "encode %s, %s", language, file->name);
    if (!begin(s, work))
        return;
    const scratch_path path = path_of(s, file), plain = scratch_file(&s->scratch, language);
    size_t size;
    char *texts = scratch_read(&s->scratch, language, &size);
    pm_tokenizer *tokenizer;
    BENCH_MUST(pm_tokenizer_load(path.text, &tokenizer, &error));
    double ours[ROUNDS], theirs[ROUNDS];
    const size_t count = (size_t)rounds(s);
    for (size_t i = 0; i < count; i++) {
        const peer_answer peer = scratch_python(&s->scratch, "encode", path.text, plain.text);
        const peer_answer own = encode_all(tokenizer, texts, size, NULL, 0);
        if (own.total != peer.total)
            bench_fail("%s: our ids differ from those of tokenizers", work);
        ours[i] = own.seconds;
        theirs[i] = peer.seconds;
    }
    const double scale = 1e9 / (double)size;
    report(s, work, "ns a byte", bench_median(ours, count) * scale, "tokenizers",
           bench_median(theirs, count) * scale);
    pm_tokenizer_destroy(tokenizer);
    free(texts);
}

static void time_tokenizer(suite *s, const tokenizer_file *file)
{
    static const char *const languages[] = {"English", "German", "Russian", "Chinese"};
    for (size_t i = 0; i < PM_COUNT(languages); i++) {
        time_command(s, file, languages[i], "encode", "tokenizers, encoding only");
        time_encoding(s, file, languages[i]);
    }
    time_command(s, file, "one text", "start", "tokenizers, loading and encoding");
}

static void time_tokenizers(suite *s)
{
    time_tokenizer(s, &(tokenizer_file){.name = "gpt2"});
    const char *folder = getenv("PHILOMARK_TOKENIZERS");
    if (!folder)
        return;
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*.json", folder);
    if (glob(pattern, 0, NULL, &found) != 0)
        bench_fail("PHILOMARK_TOKENIZERS: nothing matches %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        tokenizer_file file = {.path = found.gl_pathv[i]};
        const char *name = strrchr(file.path, '/') + 1;
        snprintf(file.name, sizeof file.name, "%.*s", (int)(strlen(name) - strlen(".json")), name);
        time_tokenizer(s, &file);
    }
    globfree(&found);
}

/* Real ids, which repeat their contexts as often as text does. */
typedef struct scoring {
    pm_detector *detector;
    int32_t *ids;
    size_t n_ids;
} scoring;

static pm_detector *open_detector(const suite *s, const char *config_name)
{
    char file[NAME_MAX];
    snprintf(file, sizeof file, "%s.yaml", config_name);
    pm_config *config;
    pm_detector *detector;
    BENCH_MUST(pm_config_load(scratch_file(&s->scratch, file).text, &config, &error));
    BENCH_MUST(pm_detector_create(config, &detector, &error));
    pm_config_destroy(config);
    return detector;
}

static scoring prepare_scoring(const suite *s, const char *algorithm)
{
    scoring job = {.detector = open_detector(s, algorithm),
                   .n_ids = s->run->quick ? 3 * LONG_TEXT : NUM_IDS};
    job.ids = bench_allocate(job.n_ids, sizeof *job.ids);
    size_t size;
    char *texts = scratch_read(&s->scratch, "English", &size);
    pm_tokenizer *tokenizer;
    BENCH_MUST(pm_tokenizer_load(scratch_file(&s->scratch, "gpt2.json").text, &tokenizer, &error));
    encode_all(tokenizer, texts, size, job.ids, job.n_ids);
    pm_tokenizer_destroy(tokenizer);
    free(texts);
    return job;
}

static peer_answer score_once(const scoring *job, size_t length, uint32_t flags)
{
    const double start = bench_thread_clock();
    double total = 0;
    for (size_t at = 0; at < job->n_ids; at += length) {
        const pm_sequence text = {job->ids + at, length, NULL};
        pm_score score = PM_SCORE_INIT;
        BENCH_MUST(pm_detector_examine(job->detector, &text, 1, flags, &score, &error));
        total += score.score;
    }
    return (peer_answer){bench_thread_clock() - start, total};
}

static peer_answer score_all(const suite *s, const scoring *job, size_t length, uint32_t flags)
{
    double seconds[ROUNDS], total = 0;
    for (int i = 0; i < rounds(s); i++) {
        const peer_answer answer = score_once(job, length, flags);
        seconds[i] = answer.seconds;
        total = answer.total;
    }
    return (peer_answer){bench_median(seconds, (size_t)rounds(s)), total};
}

static peer_answer peer_scoring(const suite *s, const scoring *job, const char *algorithm)
{
    const scratch_path path = scratch_file(&s->scratch, "ids");
    FILE *file = fopen(path.text, "wb");
    if (!file || fwrite(job->ids, sizeof *job->ids, job->n_ids, file) != job->n_ids || fclose(file))
        bench_fail("cannot write %s", path.text);
    return scratch_python(&s->scratch, "score", algorithm, path.text);
}

/* Scoring beside a peer, or finding spans beside a scan of our own without them. */
typedef struct scoring_work {
    const char *work, *algorithm, *peer;
    size_t length;
    uint32_t flags;
} scoring_work;

static const scoring_work scoring_works[] = {
    {"score ids, 300-token texts", "gumbel", "vLLM", SHORT_TEXT, 0},
    {"score ids, SGLang's Gumbel", "sglang_gumbel", "SGLang", SHORT_TEXT, 0},
    {"score ids, SynthID's table", "synthid_table", "transformers' g-values", SHORT_TEXT, 0},
    {"score ids, SynthID hashed", "synthid_hashed", "SGLang's g-values", SHORT_TEXT, 0},
    {"find spans, 300-token texts", "gumbel", "a plain scan", SHORT_TEXT, PM_DETECT_SPANS},
    {"find spans, 4000-token texts", "gumbel", "a plain scan", LONG_TEXT, PM_DETECT_SPANS},
    {"find spans, SynthID's table", "synthid_table", "a plain scan", SHORT_TEXT, PM_DETECT_SPANS},
};

static void time_scoring(suite *s, scoring_work asked)
{
    const char *work = asked.work;
    if (!begin(s, work))
        return;
    scoring job = prepare_scoring(s, asked.algorithm);
    const peer_answer theirs =
        asked.flags ? score_all(s, &job, asked.length, 0) : peer_scoring(s, &job, asked.algorithm);
    const peer_answer ours = score_all(s, &job, asked.length, asked.flags);
    if (fabs(ours.total - theirs.total) > 1e-6 * theirs.total)
        bench_fail("%s: our scores sum to %f, and the peer's to %f", work, ours.total,
                   theirs.total);
    const double scale = 1e9 / (double)job.n_ids;
    report(s, work, "ns a token", ours.seconds * scale, asked.peer, theirs.seconds * scale);
    pm_detector_destroy(job.detector);
    free(job.ids);
}

/* The versions take turns, so that a drift of the machine slows both alike. */
static void time_version2(suite *s)
{
    const char *work = "score ids, version 2";
    if (!begin(s, work))
        return;
    const scoring first = prepare_scoring(s, "gumbel");
    const scoring second = {open_detector(s, "version2"), first.ids, first.n_ids};
    double ours[ROUNDS], theirs[ROUNDS];
    const size_t count = (size_t)rounds(s);
    for (size_t i = 0; i < count; i++) {
        const peer_answer one = score_once(&first, SHORT_TEXT, 0);
        const peer_answer two = score_once(&second, SHORT_TEXT, 0);
        /* The same unmarked tokens score 1 on average under any key. */
        if (fabs(two.total - one.total) > 0.1 * one.total)
            bench_fail("%s: the scores sum to %f, and version 1's to %f", work, two.total,
                       one.total);
        theirs[i] = one.seconds;
        ours[i] = two.seconds;
    }
    const double scale = 1e9 / (double)first.n_ids;
    report(s, work, "ns a token", bench_median(ours, count) * scale, "version 1",
           bench_median(theirs, count) * scale);
    pm_detector_destroy(first.detector);
    pm_detector_destroy(second.detector);
    free(first.ids);
}

void bench_detection(bench *run)
{
    suite s = {.run = run};
    /* The commands go first, while this process is too small to count in their peak memory. */
    time_threads(&s);
    time_repair(&s, "repair, sound text", "English.jsonl");
    time_repair(&s, "repair, wrapped replies", "replies.jsonl");
    time_repair(&s, "repair, look-alike letters", "look-alikes.jsonl");
    time_growth(&s);
    for (size_t i = 0; i < PM_COUNT(scoring_works); i++)
        time_scoring(&s, scoring_works[i]);
    time_version2(&s);
    time_tokenizers(&s);
    if (s.is_prepared)
        scratch_close(&s.scratch);
}
