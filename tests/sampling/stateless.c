/* The stateless calls: batches, row statuses, refusals, and faults that other tools have had. */
#include "prf/philox.h"
#include "sampling/rules.h"
#include "support/backends.h"

TestSuite(stateless, .fini = clean_up);

/* `rows` rows of the same logits, each with a context of its own. */
static pm_draw_args batch_of(pm_backend backend, int32_t rows, const float *logits, int32_t width)
{
    float *all = SHARE_ZEROS(backend, float, rows *width);
    int32_t *contexts = SHARE_ZEROS(backend, int32_t, rows * 4);
    for (int32_t i = 0; i < rows * width; i++)
        all[i] = logits[i % width];
    for (int32_t i = 0; i < rows * 4; i++)
        contexts[i] = i + 1;
    return (pm_draw_args){.struct_size = sizeof(pm_draw_args),
                          .backend = backend,
                          .rows = rows,
                          .logits = all,
                          .vocab_size = width,
                          .contexts = {.tokens = contexts},
                          .tokens = SHARE_ZEROS(backend, int32_t, rows),
                          .statuses = SHARE_ZEROS(backend, pm_row_status, rows)};
}

static void for_one_request(pm_draw_args *args)
{
    args->num_requests = 1;
    args->requests = SHARE_ZEROS(args->backend, int32_t, args->rows);
}

static int32_t times_drawn(const pm_draw_args *args, int32_t token)
{
    int32_t times = 0;
    for (int32_t row = 0; row < args->rows; row++)
        times += args->statuses[row] == PM_ROW_OK && ((int32_t *)args->tokens)[row] == token;
    return times;
}

Test(stateless, nan_never_gives_a_wild_id)
{
    FOR_EACH_BACKEND (backend) {
        pm_draw_args args = batch_of(backend, 1, (float[]){0, 0, 0, NAN}, 4);
        run_draw(config_of("key: 42"), args);
        cr_assert_eq(times_drawn(&args, 1), 1);

        args = batch_of(backend, 1, (float[]){NAN, NAN, NAN, NAN}, 4);
        run_draw(config_of("key: 42"), args);
        cr_assert_eq(*args.statuses, PM_ROW_NOTHING_TO_DRAW);
        cr_assert_eq(*(int32_t *)args.tokens, 0);
    }
}

/* At this temperature the only finite logit has the sum -inf, and a lower id ties with it. */
TEST_EACH_VERSION(stateless, a_masked_token_never_wins)
{
    FOR_EACH_BACKEND (backend) {
        pm_draw_args args = batch_of(backend, 16, (float[]){-INFINITY, -FLT_MAX, -INFINITY}, 3);
        for_one_request(&args);
        args.temperatures = SHARE(backend, float, 0.5f);
        run_draw(plain_config(version), args);
        cr_assert_eq(times_drawn(&args, 1), 16);
    }
}

TEST_EACH_VERSION(stateless, top_p_comes_before_the_draw)
{
    FOR_EACH_BACKEND (backend) {
        enum { ROWS = 1000 };
        pm_draw_args args = batch_of(backend, ROWS, (float[]){0.5f, 0.3f, 0.15f, 0.05f}, 4);
        for_one_request(&args);
        args.logit_type = PM_PROBABILITIES;
        args.top_ps = SHARE(backend, float, 0.75f);
        args.probabilities = SHARE_ZEROS(backend, float, ROWS);
        run_draw(plain_config(version), args);
        cr_assert_eq(times_drawn(&args, 0) + times_drawn(&args, 1), ROWS);
        cr_assert_float_eq(times_drawn(&args, 0), 0.625 * ROWS, 3 * sqrt(ROWS * 0.625 * 0.375));
        for (int32_t row = 0; row < 20; row++)
            cr_assert_float_eq(args.probabilities[row],
                               ((int32_t *)args.tokens)[row] ? 0.375 : 0.625, 1e-6);
    }
}

TEST_EACH_VERSION(stateless, ties_do_not_depend_on_the_batch)
{
    int32_t first[64];
    FOR_EACH_BACKEND (backend)
        for (int32_t rows = 64; rows > 0; rows /= 3) {
            pm_draw_args args = batch_of(backend, rows, (float[]){1, 1, 1, 0}, 4);
            for_one_request(&args);
            args.top_ks = SHARE(backend, int32_t, 2);
            run_draw(plain_config(version), args);
            cr_assert_eq(times_drawn(&args, 0) + times_drawn(&args, 1), rows);
            if (backend == PM_BACKEND_SCALAR && rows == 64) {
                cr_assert(times_drawn(&args, 0) > 0 && times_drawn(&args, 1) > 0);
                memcpy(first, args.tokens, sizeof first);
            }
            cr_assert_arr_eq(args.tokens, first, (size_t)rows * sizeof *first);
        }
}

Test(stateless, extreme_settings_leave_the_largest_logit)
{
    FOR_EACH_BACKEND (backend) {
        pm_draw_args args = batch_of(backend, 3, (float[]){0, 0.1f, 0.2f, 0.1f}, 4);
        args.top_ps = SHARE(backend, float, 1e-9f, 1, -3);
        args.temperatures = SHARE(backend, float, 1, 1e-30f, 1);
        run_draw(config_of("key: 42"), args);
        cr_assert_eq(times_drawn(&args, 2), 3);
    }
}

TEST_EACH_VERSION(stateless, a_failed_row_leaves_the_others_alone)
{
    const pm_row_status expected[] = {PM_ROW_OK,          PM_ROW_PADDING,   PM_ROW_BAD_SETTING,
                                      PM_ROW_BAD_SETTING, PM_ROW_BAD_TOKEN, PM_ROW_BAD_SETTING,
                                      PM_ROW_BAD_TOKEN,   PM_ROW_OK};
    FOR_EACH_BACKEND (backend) {
        pm_draw_args args = batch_of(backend, 8, (float[]){-INFINITY, -INFINITY, 1}, 3);
        args.num_requests = 4;
        args.requests = SHARE(backend, int32_t, 0, -1, 4, 1, 2, 3, 0, 0);
        args.top_ps = SHARE(backend, float, 7, NAN, 1, 1);
        args.repetition_penalties = SHARE(backend, float, 1, 1, 2, 1);
        args.history = (pm_history){
            SHARE(backend, int32_t, 0, 0, 3, 0), 1,        SHARE(backend, int32_t, 0, 0, 1, 0),
            SHARE(backend, int32_t, 1, 1, 1, 2), PM_INT32, 0};
        ((int32_t *)args.contexts.tokens)[6 * 4] = -2;
        args.token_type = PM_INT64;
        args.tokens = SHARE(backend, int64_t, -1, -1, -1, -1, -1, -1, -1, -1);
        run_draw(plain_config(version), args);
        cr_assert_arr_eq(args.statuses, expected, sizeof expected, "%s", pm_backend_name(backend));
        cr_assert_arr_eq(args.tokens, ((int64_t[]){2, 0, 0, 0, 0, 0, 0, 2}), 8 * sizeof(int64_t));
    }
}

Test(stateless, strides_skip_what_lies_between_rows)
{
    FOR_EACH_BACKEND (backend) {
        pm_draw_args args = batch_of(backend, 2, (float[]){0, 0, 0, NAN, INFINITY}, 5);
        args.vocab_size = 4;
        args.row_stride = 5;
        args.contexts =
            (pm_contexts){SHARE(backend, int64_t, 1, 2, 3, 4, -9, 1, 2, 3, 4), 5, PM_INT64, 0};
        run_draw(config_of("key: 42"), args);
        cr_assert_eq(times_drawn(&args, 1), 2);
    }
}

Test(stateless, the_dual_key_routes_by_seed_and_position)
{
    enum { ROWS = 200 };
    static const float flat[64];
    FOR_EACH_BACKEND (backend) {
        const pm_config *config = config_of("{key: 42, algorithm: dual_key_gumbel}");
        pm_draw_args routed = batch_of(backend, ROWS, flat, 64),
                     told = batch_of(backend, ROWS, flat, 64);
        int32_t *positions = SHARE_ZEROS(backend, int32_t, ROWS), to_b = 0;
        uint8_t *use_key_b = SHARE_ZEROS(backend, uint8_t, ROWS);
        for (int32_t row = 0; row < ROWS; row++) {
            const pm_block counter = {{0, (uint32_t)row, 0, 0x504D5254}};
            positions[row] = row;
            to_b += use_key_b[row] = pm_uniform(pm_philox(counter, 7, 1).lane[0]) < 0.1;
        }
        for_one_request(&routed);
        routed.seeds = SHARE(backend, uint64_t, 0x100000007);
        routed.positions = positions;
        told.use_key_b = use_key_b;
        run_draw(config, routed);
        run_draw(config, told);
        cr_assert_gt(to_b, 5);
        cr_assert_arr_eq(routed.tokens, told.tokens, ROWS * sizeof(int32_t));
    }
}

Test(stateless, the_fallback_follows_the_seed_and_not_the_key)
{
    static const float flat[4];
    const pm_block words = pm_philox((pm_block){{0, 9, 0, 0x504D4642}}, 5, 0);
    int32_t expected = 0;
    for (int32_t token = 1; token < 4; token++)
        expected = words.lane[token] > words.lane[expected] ? token : expected;
    FOR_EACH_BACKEND (backend)
        for (int key = 0; key < 8; key++) {
            pm_draw_args args = batch_of(backend, 1, flat, 4);
            args.skip = SHARE(backend, uint8_t, 1);
            args.seeds = SHARE(backend, uint64_t, 5);
            args.positions = SHARE(backend, int64_t, 9);
            args.position_type = PM_INT64;
            run_draw(config_of("key: %d", key), args);
            cr_assert_eq(times_drawn(&args, expected), 1);
        }
}

Test(stateless, wrong_calls_are_refused_by_name)
{
    const pm_config *config = config_of("key: 42");
    const pm_draw_args good = batch_of(PM_BACKEND_AUTO, 2, (float[]){NAN, NAN}, 2);
    size_t size = 0;
    MUST(pm_draw_workspace(&good, &size, &error));
    void *workspace = share(PM_BACKEND_AUTO, NULL, size);
    MUST_REFUSE(pm_draw(config, &good, workspace, size, NULL, &error), PM_ERR_ROW,
                "row 0: nothing");
    MUST_REFUSE(pm_draw(config, &good, workspace, size - 1, NULL, &error), PM_ERR_ARGUMENT,
                "workspace");
    MUST_REFUSE(pm_draw(NULL, &good, workspace, size, NULL, &error), PM_ERR_ARGUMENT, "config");

#define REFUSES(member, value, words)                                                              \
    do {                                                                                           \
        pm_draw_args bad = good;                                                                   \
        bad.member = value;                                                                        \
        MUST_REFUSE(pm_draw(config, &bad, workspace, size, NULL, &error), PM_ERR_ARGUMENT, words); \
    } while (0)
    REFUSES(struct_size, 0, "struct_size");
    REFUSES(backend, 17, "back end");
    REFUSES(rows, PM_MAX_BATCH + 1, "65536");
    REFUSES(vocab_size, PM_MAX_VOCAB_SIZE + 1, "16777216");
    REFUSES(row_stride, 1, "row_stride");
    REFUSES(logit_type, 9, "logit_type");
    REFUSES(logits, NULL, "logits");
    REFUSES(contexts.tokens, NULL, "contexts or a history");
    REFUSES(presence_penalties, good.logits, "penalties need a history");
    REFUSES(skip, workspace, "needs seeds");
}
