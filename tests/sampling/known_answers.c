/* Known answers, through the stateless calls on every back end. vLLM's code gave version 1's. */
#include "support/backends.h"
#include "support/vectors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

TestSuite(known_answers, .fini = clean_up);

static int32_t *share_tokens(pm_backend backend, json_object *array, int32_t *count)
{
    size_t length;
    int32_t *tokens = as_tokens(array, &length);
    int32_t *shared = share(backend, tokens, (length + 1) * sizeof *tokens);
    free(tokens);
    *count = (int32_t)length;
    return shared;
}

static int32_t draw_one(pm_backend backend, const pm_config *config, const int32_t *context,
                        const float *logits, int32_t vocab_size, pm_row_status status)
{
    int32_t *out = SHARE(backend, int32_t, -1, -1);
    run_draw(config, (pm_draw_args){.backend = backend,
                                    .rows = 1,
                                    .logits = logits,
                                    .vocab_size = vocab_size,
                                    .contexts = {.tokens = context},
                                    .tokens = &out[0],
                                    .statuses = &out[1]});
    cr_assert_eq(out[1], status);
    return out[0];
}

static float *hashed_row(pm_backend backend, json_object *known)
{
    const uint32_t vocab_size = (uint32_t)field_int(known, "vocab");
    const uint32_t seed = (uint32_t)field_int(known, "seed"),
                   keep = (uint32_t)field_int(known, "keep");
    const float divisor = (float)field_int(known, "div");
    float *logits = SHARE_ZEROS(backend, float, vocab_size);
    for (uint32_t token = 0; token < vocab_size; token++) {
        uint32_t hash = token * 2654435761u + seed * 40503u;
        hash = (hash ^ hash >> 15) * 2246822519u;
        if (token % keep != 0)
            logits[token] = -INFINITY;
        else if (divisor != 0)
            logits[token] = (float)((int)(hash >> 24) - 128) / divisor;
    }
    return logits;
}

Test(known_answers, draws)
{
    json_object *root = vectors_load("sample.json");
    FOR_EACH_BACKEND (backend)
        FOR_EACH (known, field(root, "cases")) {
            int32_t width;
            const int32_t *context = share_tokens(backend, field(known, "context"), &width);
            const pm_config *config =
                config_of("{key: %s, context_width: %d}", field_string(known, "key"), width);
            cr_assert_eq(draw_one(backend, config, context, hashed_row(backend, known),
                                  (int32_t)field_int(known, "vocab"), PM_ROW_OK),
                         field_int(known, "winner"), "%s, case %zu", pm_backend_name(backend),
                         known_index);
            clean_up();
        }
    json_object_put(root);
}

static float *listed_row(pm_backend backend, json_object *values)
{
    float *logits = SHARE_ZEROS(backend, float, json_object_array_length(values));
    FOR_EACH (value, values)
        logits[value_index] = (float)json_object_get_double(value);
    return logits;
}

Test(known_answers, draws_of_version_2)
{
    json_object *root = vectors_load("v2.json");
    cr_assert_gt(json_object_array_length(field(root, "draws")), 0);
    setenv("KNOWN_SECRET", field_string(root, "secret"), 1);
    FOR_EACH_BACKEND (backend)
        FOR_EACH (known, field(root, "draws")) {
            json_object *row =
                json_object_array_get_idx(field(root, "rows"), (size_t)field_int(known, "row"));
            int32_t width;
            const int32_t *context = share_tokens(backend, field(known, "context"), &width);
            const pm_config *config =
                config_of("{prf: blake2s-philox-v2, secret_env: KNOWN_SECRET, "
                          "key_label: %s, context_width: %d}",
                          field_string(root, "label"), width);
            cr_assert_eq(draw_one(backend, config, context, listed_row(backend, row),
                                  (int32_t)json_object_array_length(row), PM_ROW_OK),
                         field_int(known, "token"), "%s, case %zu", pm_backend_name(backend),
                         known_index);
            clean_up();
        }
    json_object_put(root);
}

Test(known_answers, draws_from_special_rows)
{
    json_object *root = vectors_load("sample.json");
    FOR_EACH_BACKEND (backend)
        FOR_EACH (known, field(root, "special")) {
            const int32_t vocab_size = (int32_t)field_int(known, "vocab");
            float *logits = SHARE_ZEROS(backend, float, vocab_size);
            const float fill = strtof(field_string(known, "fill"), NULL);
            for (int32_t token = 0; token < vocab_size; token++)
                logits[token] = fill;
            FOR_EACH (pair, field(known, "set"))
                logits[json_object_get_int(json_object_array_get_idx(pair, 0))] =
                    strtof(json_object_get_string(json_object_array_get_idx(pair, 1)), NULL);
            const char *name = field_string(known, "name");
            const bool empty = strncmp(name, "all ", 4) == 0;
            cr_assert_eq(
                draw_one(backend, config_of("key: 42"), SHARE(backend, int32_t, 1, 2, 3, 4), logits,
                         vocab_size, empty ? PM_ROW_NOTHING_TO_DRAW : PM_ROW_OK),
                field_int(known, "winner_gpu_rule"), "%s, %s", pm_backend_name(backend), name);
        }
    json_object_put(root);
}

/* One row, with the options that `known` names. A null `max_history` reads as 0: no limit. */
static pm_mask_args mask_of(pm_backend backend, json_object *known, const int32_t *tokens,
                            int64_t prompt_length, int32_t length, int32_t width)
{
    return (pm_mask_args){
        .backend = backend,
        .rows = 1,
        .history = {tokens, length + 1, SHARE(backend, int32_t, (int32_t)prompt_length),
                    SHARE(backend, int32_t, length), PM_INT32, 0},
        .context_width = width,
        .max_history = (int32_t)field_int(known, "max_history"),
        .include_prompt = (int32_t)field_int(known, "include_prompt"),
        .skip_partial = json_object_get_int(json_object_object_get(known, "skip_partial")),
        .skip = SHARE(backend, uint8_t, 9),
    };
}

/* Every length of a sequence is a row. They all read the same tokens, as requests of their own. */
Test(known_answers, mask_sweeps)
{
    json_object *root = vectors_load("mask.json");
    FOR_EACH_BACKEND (backend)
        FOR_EACH (known, field(root, "sweeps")) {
            json_object *sequence =
                json_object_array_get_idx(field(root, "seqs"), (size_t)field_int(known, "seq"));
            const int32_t prompt_length = (int32_t)field_int(sequence, "prompt_len");
            const char *expected = field_string(known, "mask");
            const int32_t rows = (int32_t)strlen(expected);
            int32_t length;
            const int32_t *tokens = share_tokens(backend, field(sequence, "tokens"), &length);

            int64_t *history = SHARE_ZEROS(backend, int64_t, rows * length);
            int32_t *lengths = SHARE_ZEROS(backend, int32_t, 2 * rows);
            for (int32_t row = 0; row < rows; row++) {
                for (int32_t i = 0; i < length; i++)
                    history[row * length + i] = tokens[i];
                lengths[row] = prompt_length;
                lengths[rows + row] = prompt_length + row;
            }
            pm_mask_args args =
                mask_of(backend, known, NULL, 0, 0, (int32_t)field_int(sequence, "width"));
            args.rows = rows;
            args.history = (pm_history){history, length, lengths, lengths + rows, PM_INT64, 0};
            args.skip = SHARE_ZEROS(backend, uint8_t, rows);
            run_mask(args);
            for (int32_t row = 0; row < rows; row++)
                if (args.skip[row] != expected[row] - '0')
                    cr_assert_fail("%s, sweep %zu, row %d", pm_backend_name(backend), known_index,
                                   row);
            clean_up();
        }
    json_object_put(root);
}

Test(known_answers, masks_of_given_contexts)
{
    json_object *root = vectors_load("mask.json");
    FOR_EACH_BACKEND (backend)
        FOR_EACH (known, field(root, "single")) {
            int32_t length, width;
            const int32_t *tokens = share_tokens(backend, field(known, "tokens"), &length);
            const int32_t *context = share_tokens(backend, field(known, "context"), &width);
            pm_mask_args args =
                mask_of(backend, known, tokens, field_int(known, "prompt_len"), length, width);
            args.contexts.tokens = context;
            args.requests = SHARE(backend, int32_t, (int32_t)field_int(known, "req"));
            run_mask(args);
            cr_assert_eq(*args.skip, field_int(known, "out"), "%s, case %zu",
                         pm_backend_name(backend), known_index);
            clean_up();
        }
    json_object_put(root);
}

Test(known_answers, masks_of_long_histories)
{
    json_object *root = vectors_load("mask.json");
    FOR_EACH_BACKEND (backend)
        FOR_EACH (known, field(root, "long")) {
            const int32_t length = (int32_t)field_int(known, "total_len");
            const int32_t period = (int32_t)field_int(known, "period");
            int32_t *tokens = SHARE_ZEROS(backend, int32_t, length + 1);
            for (int32_t i = 0; i < length; i++)
                tokens[i] = i % period;
            pm_mask_args args =
                mask_of(backend, known, tokens, field_int(known, "prompt_len"), length, 4);
            args.contexts.tokens = tokens + length - 4;
            run_mask(args);
            cr_assert_eq(*args.skip, field_int(known, "out"), "%s, case %zu",
                         pm_backend_name(backend), known_index);
            clean_up();
        }
    json_object_put(root);
}

/* Generates one of vLLM's golden texts, whose skipped steps are greedy. */
static void replay_golden(pm_backend backend, json_object *golden, json_object *routing)
{
    const int32_t vocab_size = (int32_t)field_int(golden, "vocab");
    const int32_t width = (int32_t)field_int(golden, "width");
    const char *scheme = field_string(golden, "scheme"), *mode = field_string(golden, "gen_dedup");
    const pm_config *config = config_of("{key: %s, algorithm: %s, context_width: %d}",
                                        field_string(golden, "key"), scheme, width);
    int32_t prompt_length, count, skips = 0;
    const int32_t *prompt = share_tokens(backend, field(golden, "prompt"), &prompt_length);
    const int32_t *expected = share_tokens(backend, field(golden, "tokens"), &count);
    int32_t *tokens = SHARE_ZEROS(backend, int32_t, prompt_length + count);
    memcpy(tokens, prompt, (size_t)prompt_length * sizeof *tokens);

    for (int32_t position = 0; position < count; position++) {
        const int32_t length = prompt_length + position;
        const pm_history history = {tokens,
                                    prompt_length + count,
                                    SHARE(backend, int32_t, prompt_length),
                                    SHARE(backend, int32_t, length),
                                    PM_INT32,
                                    0};
        uint8_t *skip = SHARE(backend, uint8_t, 0);
        if (strcmp(mode, "none") != 0)
            run_mask((pm_mask_args){.backend = backend,
                                    .rows = 1,
                                    .history = history,
                                    .context_width = width,
                                    .max_history = (int32_t)field_int(golden, "max_history"),
                                    .include_prompt = strcmp(mode, "all") == 0,
                                    .skip_partial = strcmp(mode, "all") == 0,
                                    .skip = skip});
        skips += *skip;

        float *logits = SHARE_ZEROS(backend, float, vocab_size);
        for (int32_t token = 0; token < vocab_size; token++)
            logits[token] = (float)((token * 37 + position * 17) % 131 - 56) / 16;
        logits[field_int(golden, "dominant_token")] +=
            (float)field_int(golden, "dominant_bias") / 16;
        const double route =
            json_object_get_double(json_object_array_get_idx(routing, (size_t)position));
        run_draw(config, (pm_draw_args){
                             .backend = backend,
                             .rows = 1,
                             .logits = logits,
                             .vocab_size = vocab_size,
                             .history = history,
                             .use_key_b = SHARE(backend, uint8_t,
                                                1 - field_double(golden, "gen_alpha") <= route),
                             .temperatures = SHARE(backend, float, *skip ? 0.0f : 1.0f),
                             .tokens = &tokens[length],
                         });
    }
    cr_assert_arr_eq(tokens + prompt_length, expected, (size_t)count * sizeof *tokens, "%s, %s",
                     pm_backend_name(backend), field_string(golden, "id"));
    if (field(golden, "dedup_skips"))
        cr_assert_eq(skips, field_int(golden, "dedup_skips"));
}

Test(known_answers, golden_texts)
{
    json_object *root = vectors_load_external("vectors/upstream_literals.json");
    FOR_EACH_BACKEND (backend)
        FOR_EACH (golden, field(root, "goldens")) {
            replay_golden(backend, golden, field(root, "routing_uniforms"));
            clean_up();
        }
    json_object_put(root);
}
