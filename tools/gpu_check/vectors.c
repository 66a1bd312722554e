/* Known answers, from the files of tests/vectors, which are built into the program. */
#include "calls.h"
#include "checks.h"
#include "inputs.h"
#include "probes.h"

#include "base/json.h"
#include "config/config.h"

#include <stdio.h>
#include <stdlib.h>

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" VECTOR_FOLDER "/" file "\"\n"          \
            ".byte 0\n.popsection");                                                               \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT: a name */

EMBED(prf_json, "prf.json");
EMBED(sample_json, "sample.json");
EMBED(mask_json, "mask.json");
EMBED(v2_json, "v2.json");

/* The next element of an array, or false. */
static bool next(pm_json_cursor *array, pm_slice *element)
{
    pm_slice no_key;
    return pm_json_member(array, &no_key, element);
}

static int32_t length_of(pm_slice array)
{
    pm_json_cursor cursor = pm_json_enter(array);
    for (pm_slice element; next(&cursor, &element);)
        continue;
    return (int32_t)cursor.count;
}

static pm_slice item(pm_slice array, int32_t index)
{
    pm_json_cursor cursor = pm_json_enter(array);
    pm_slice element = {0};
    while (index-- >= 0 && next(&cursor, &element))
        continue;
    return element;
}

/* Every number here has 32 bits, with or without a sign. JSON's null gives 0. */
static int32_t as_int(pm_slice value)
{
    return (int32_t)strtoll(value.data, NULL, 10);
}

static int32_t get_int(pm_slice object, const char *name)
{
    return as_int(pm_json_get(object, name));
}

/* No string here has an escape. What this returns ends at a quote. */
static const char *get_text(pm_slice object, const char *name)
{
    return pm_json_get(object, name).data + 1;
}

static int32_t *add_ints(mirror *m, const char *name, pm_slice array)
{
    int32_t *values = mirror_add(m, name, (size_t)length_of(array), sizeof *values);
    pm_json_cursor cursor = pm_json_enter(array);
    for (pm_slice element; next(&cursor, &element);)
        values[cursor.count - 1] = as_int(element);
    return values;
}

static int32_t *add_int(mirror *m, const char *name, int32_t value)
{
    return memcpy(mirror_add(m, name, 1, sizeof value), &value, sizeof value);
}

/*
 * Runs `try_case` on the entries of one list: all of them, or at a low effort a sample. Each also
 * gets the file's member that `shared` names, if it names one.
 */
static void try_list(trial *t, const char *file, const char *list, const char *shared,
                     void (*try_case)(mirror *m, pm_slice common, pm_slice entry))
{
    const pm_slice entries = pm_json_get(pm_slice_of(file), list);
    const pm_slice common = pm_json_get(pm_slice_of(file), shared);
    const size_t stride = t->effort < 5 && length_of(entries) > 100 ? 37 : 1;
    pm_json_cursor cursor = pm_json_enter(entries);
    for (pm_slice entry; next(&cursor, &entry);) {
        if ((cursor.count - 1) % stride || !next_case(t, INT32_MAX))
            continue;
        mirror m = {.trial = t};
        try_case(&m, common, entry);
        mirror_compare(&m);
        mirror_free(&m);
    }
    expect(t, cursor.count > 0 && !cursor.fault, "cannot read the list %s", list);
}

static key_settings version2_key(trial *t)
{
    const char *secret = get_text(pm_slice_of(v2_json), "secret");
    return secret_key(t, (pm_slice){secret, strcspn(secret, "\"")});
}

/* ---- prf.json and v2.json. The host's side of each output gets the known answer. ---- */

static void run_prf(const mirror *m, prf_probe probe)
{
    const uint64_t key = probe.key; /* which could be taken for a pointer */
    mirror_upload(m);
    mirror_redirect(m, &probe, sizeof probe);
    probe.key = key;
    require(m->trial, probe_prf(&probe, &m->trial->error));
}

static void try_words(mirror *m, pm_slice common, pm_slice entry)
{
    prf_probe probe = {.key = strtoull(get_text(entry, "key"), NULL, 10)};
    probe.width = length_of(pm_json_get(entry, "context"));
    probe.context = add_ints(m, "context", pm_json_get(entry, "context"));
    probe.count = length_of(common);
    probe.tokens = add_ints(m, "tokens", common);
    probe.words = mirror_add(m, "words", (size_t)probe.count, sizeof *probe.words);
    probe.uniforms = mirror_add(m, "uniforms", (size_t)probe.count, sizeof *probe.uniforms);
    run_prf(m, probe);
    for (int32_t i = 0; i < probe.count; i++) {
        probe.words[i] = (uint32_t)as_int(item(pm_json_get(entry, "words"), i));
        probe.uniforms[i] = (uint32_t)as_int(item(pm_json_get(entry, "u_bits"), i));
    }
}

static void try_uniform(mirror *m, pm_slice common, pm_slice entry)
{
    (void)common;
    prf_probe probe = {.count = 1};
    probe.words = mirror_add(m, "word", 1, sizeof *probe.words);
    probe.uniforms = mirror_add(m, "uniform", 1, sizeof *probe.uniforms);
    *probe.words = (uint32_t)as_int(item(entry, 0));
    run_prf(m, probe);
    *probe.uniforms = (uint32_t)as_int(item(entry, 1));
}

static void try_version2_words(mirror *m, pm_slice common, pm_slice entry)
{
    version2_probe probe = {.width = length_of(pm_json_get(entry, "context")),
                            .count = length_of(common)};
    probe.context = add_ints(m, "context", pm_json_get(entry, "context"));
    probe.tokens = add_ints(m, "tokens", common);
    uint32_t *tile_words = probe.tile_words =
        mirror_add(m, "tile words", (size_t)probe.count, sizeof *tile_words);
    uint32_t *words = probe.words = mirror_add(m, "words", (size_t)probe.count, sizeof *words);
    mirror_upload(m);
    mirror_redirect(m, &probe, sizeof probe);

    const key_settings key = version2_key(m->trial);
    pm_config *config = make_config(m->trial, "{%s}", key.yaml);
    probe.key = pm_config_mark(config)->keys[0];
    pm_config_destroy(config);
    require(m->trial, probe_version2(&probe, &m->trial->error));
    for (int32_t i = 0; i < probe.count; i++) {
        tile_words[i] = (uint32_t)as_int(item(pm_json_get(entry, "tile_words"), i));
        words[i] = (uint32_t)as_int(item(pm_json_get(entry, "token_words"), i));
    }
}

void check_prf_vectors(trial *t)
{
    try_list(t, v2_json, "clocks", "tokens", try_version2_words);
    try_list(t, prf_json, "cases", "tokens", try_words);
    try_list(t, prf_json, "uniform_edges", "", try_uniform);
}

/* ---- sample.json and v2.json. The host's side of `tokens` gets the known answer. ---- */

static key_settings raw_key(const char *digits)
{
    key_settings key;
    snprintf(key.yaml, sizeof key.yaml, "key: %llu", strtoull(digits, NULL, 10));
    return key;
}

static void expect_winner(mirror *m, key_settings key, pm_slice context, const float *logits,
                          int32_t vocab_size, pm_logit_type type, int32_t winner)
{
    pm_config *config =
        make_config(m->trial, "{%s, context_width: %d}", key.yaml, length_of(context));
    void *encoded = mirror_add(m, "logits", (size_t)vocab_size, pm_logit_size(type));
    encode_logits(logits, vocab_size, type, encoded, 0);
    pm_draw_args args = PM_DRAW_ARGS_INIT;
    args.rows = 1;
    args.logits = encoded;
    args.logit_type = type;
    args.vocab_size = vocab_size;
    args.contexts.tokens = add_ints(m, "context", context);
    args.tokens = add_int(m, "token", -1);
    mirror_upload(m);
    draw_on(PM_BACKEND_CUDA, m, config, args);
    *(int32_t *)args.tokens = winner;
    pm_config_destroy(config);
}

static void try_hashed_row(mirror *m, pm_slice common, pm_slice entry)
{
    (void)common;
    const int32_t vocab_size = get_int(entry, "vocab"), keep = get_int(entry, "keep");
    const float divisor = (float)get_int(entry, "div");
    const uint32_t seed = (uint32_t)get_int(entry, "seed");
    float *logits = require_memory((size_t)vocab_size * sizeof *logits);
    for (int32_t token = 0; token < vocab_size; token++) {
        uint32_t hash = (uint32_t)token * 2654435761u + seed * 40503u;
        hash = (hash ^ hash >> 15) * 2246822519u;
        const float logit = divisor > 0 ? (float)((int)(hash >> 24) - 128) / divisor : 0.0f;
        logits[token] = token % keep == 0 ? logit : -INFINITY;
    }
    static const pm_logit_type exact_types[] = {PM_FLOAT32, PM_FLOAT16, PM_BFLOAT16};
    expect_winner(m, raw_key(get_text(entry, "key")), pm_json_get(entry, "context"), logits,
                  vocab_size, RANDOM_CHOICE(m->trial, exact_types), get_int(entry, "winner"));
    free(logits);
}

static void try_special_row(mirror *m, pm_slice common, pm_slice entry)
{
    (void)common;
    const int32_t vocab_size = get_int(entry, "vocab");
    float *logits = require_memory((size_t)vocab_size * sizeof *logits);
    const float fill = strtof(get_text(entry, "fill"), NULL);
    for (int32_t token = 0; token < vocab_size; token++)
        logits[token] = fill;
    for (int32_t i = 0; i < length_of(pm_json_get(entry, "set")); i++) {
        const pm_slice change = item(pm_json_get(entry, "set"), i);
        logits[get_int(change, "0")] = strtof(get_text(change, "1"), NULL);
    }
    expect_winner(m, raw_key("42"), pm_slice_of("[1, 2, 3, 4]"), logits, vocab_size, PM_FLOAT32,
                  get_int(entry, "winner_gpu_rule"));
    free(logits);
}

static void try_version2_row(mirror *m, pm_slice rows, pm_slice entry)
{
    const pm_slice row = item(rows, get_int(entry, "row"));
    const int32_t vocab_size = length_of(row);
    float *logits = require_memory((size_t)vocab_size * sizeof *logits);
    pm_json_cursor cursor = pm_json_enter(row);
    for (pm_slice logit; next(&cursor, &logit);)
        logits[cursor.count - 1] = strtof(logit.data, NULL);
    expect_winner(m, version2_key(m->trial), pm_json_get(entry, "context"), logits, vocab_size,
                  PM_FLOAT32, get_int(entry, "token"));
    free(logits);
}

void check_draw_vectors(trial *t)
{
    try_list(t, v2_json, "draws", "rows", try_version2_row);
    try_list(t, sample_json, "cases", "", try_hashed_row);
    try_list(t, sample_json, "special", "", try_special_row);
}

/* ---- mask.json ---- */

/* One row, whose request holds `length` of `tokens`. */
static pm_mask_args one_row(mirror *m, pm_slice entry, const int32_t *tokens, int32_t length,
                            int32_t prompt_length)
{
    pm_mask_args args = PM_MASK_ARGS_INIT;
    args.rows = 1;
    args.history.tokens = tokens;
    args.history.stride = PM_MAX(length, 1);
    args.history.prompt_lengths = add_int(m, "prompt_length", prompt_length);
    args.history.total_lengths = add_int(m, "total_length", length);
    args.max_history = get_int(entry, "max_history");
    args.include_prompt = get_int(entry, "include_prompt");
    args.skip_partial =
        pm_slice_is(pm_json_get(entry, "skip_partial"), "1"); /* It may be absent. */
    args.skip = mirror_add(m, "skip", 1, 1);
    return args;
}

static void expect_skip(const mirror *m, const pm_mask_args *args, bool skip)
{
    *args->skip = 2;
    mirror_upload(m);
    mask_on(PM_BACKEND_CUDA, m, *args);
    *args->skip = skip;
}

static void try_sweep(mirror *m, pm_slice common, pm_slice entry)
{
    const pm_slice sequence = item(common, get_int(entry, "seq"));
    const pm_slice tokens = pm_json_get(sequence, "tokens");
    const int32_t prompt_length = get_int(sequence, "prompt_len");
    pm_mask_args args =
        one_row(m, entry, add_ints(m, "tokens", tokens), length_of(tokens), prompt_length);
    int32_t *length = add_int(m, "length", prompt_length);
    args.history.total_lengths = length;
    args.context_width = get_int(sequence, "width");
    for (const char *mask = get_text(entry, "mask"); *mask != '"'; mask++) {
        expect_skip(m, &args, *mask == '1');
        mirror_compare(m);
        *length += mask[1] != '"';
    }
}

static void try_single(mirror *m, pm_slice common, pm_slice entry)
{
    (void)common;
    const pm_slice tokens = pm_json_get(entry, "tokens");
    pm_mask_args args = one_row(m, entry, add_ints(m, "tokens", tokens), length_of(tokens),
                                get_int(entry, "prompt_len"));
    args.requests = add_int(m, "request", get_int(entry, "req"));
    args.contexts.tokens = add_ints(m, "context", pm_json_get(entry, "context"));
    args.context_width = length_of(pm_json_get(entry, "context"));
    expect_skip(m, &args, get_int(entry, "out"));
}

static void try_periodic(mirror *m, pm_slice common, pm_slice entry)
{
    (void)common;
    const int32_t length = get_int(entry, "total_len"), period = get_int(entry, "period");
    int32_t *tokens = mirror_add(m, "tokens", (size_t)length, sizeof *tokens);
    for (int32_t i = 0; i < length; i++)
        tokens[i] = i % period;
    pm_mask_args args = one_row(m, entry, tokens, length, get_int(entry, "prompt_len"));
    args.context_width = 4;
    args.contexts.tokens = tokens + length - args.context_width;
    expect_skip(m, &args, get_int(entry, "out"));
}

void check_mask_vectors(trial *t)
{
    try_list(t, mask_json, "sweeps", "seqs", try_sweep);
    try_list(t, mask_json, "single", "", try_single);
    try_list(t, mask_json, "long", "", try_periodic);
}
