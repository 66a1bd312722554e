/* Seeded random rows: each back end against the float64 judge, and against the others. */
#include "support/backends.h"
#include "support/dice.h"
#include "trial.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

TestSuite(properties, .fini = clean_up);

typedef struct result {
    pm_row_status status;
    int32_t token;
    float probability;
} result;

static result draw_on(pm_backend backend, const pm_config *config, const trial *row, bool skip,
                      bool with_probability)
{
    const pm_plan *plan = &row->plan;
    const pm_sampling_params *sampling = &plan->sampling;
    result *out = SHARE_ZEROS(backend, result, 1);
    run_draw(
        config,
        (pm_draw_args){
            .backend = backend,
            .rows = 1,
            .logits = (char *)share(backend, row->block, row->block_size) + row->misalignment,
            .vocab_size = plan->vocab_size,
            .logit_type = plan->logit_type,
            .history = {share(backend, row->transcript, sizeof row->transcript), TRIAL_MAX_PAST,
                        SHARE(backend, int32_t, plan->transcript.prompt_length),
                        SHARE(backend, int32_t, plan->transcript.length), PM_INT32, 0},
            .skip = SHARE(backend, uint8_t, skip),
            .seeds = SHARE(backend, uint64_t, row->seed),
            .temperatures = SHARE(backend, float, sampling->temperature),
            .top_ks = SHARE(backend, int32_t, sampling->top_k),
            .top_ps = SHARE(backend, float, sampling->top_p),
            .min_ps = SHARE(backend, float, sampling->min_p),
            .repetition_penalties = SHARE(backend, float, sampling->repetition_penalty),
            .frequency_penalties = SHARE(backend, float, sampling->frequency_penalty),
            .presence_penalties = SHARE(backend, float, sampling->presence_penalty),
            .tokens = &out->token,
            .probabilities = with_probability ? &out->probability : NULL,
            .statuses = &out->status,
        });
    return *out;
}

/* Version 2's marked stream, without the library's keys or its hash. */
static pm_stream stream_from_openssl(const char *label, const int32_t *context, int32_t width)
{
    unsigned char secret[sizeof TEST_SECRET / 2];
    OPENSSL_hexstr2buf_ex(secret, sizeof secret, NULL, TEST_SECRET, 0);
    const OSSL_PARAM inputs[] = {
        OSSL_PARAM_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", strlen("SHA256")),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, secret, sizeof secret),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SALT, "philomark-v2", strlen("philomark-v2")),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_INFO, (char *)label, strlen(label)), OSSL_PARAM_END};
    EVP_KDF *hkdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
    EVP_KDF_CTX *deriving = EVP_KDF_CTX_new(hkdf);
    unsigned char key[32];
    const bool has_key = EVP_KDF_derive(deriving, key, sizeof key, inputs) == 1;
    EVP_KDF_CTX_free(deriving);
    EVP_KDF_free(hkdf);

    uint32_t message[1 + PM_MAX_CONTEXT_WIDTH] = {0}, digest[8] = {0};
    memcpy(message + 1, context, (size_t)width * sizeof *context);
    if (!has_key || !EVP_Q_mac(NULL, "BLAKE2SMAC", NULL, NULL, NULL, key, sizeof key,
                               (unsigned char *)message, (size_t)(1 + width) * sizeof *message,
                               (unsigned char *)digest, sizeof digest, NULL))
        cr_assert_fail("OpenSSL gave no digest");
    return (pm_stream){{digest[0], digest[1], digest[2]}, {digest[3], digest[4]}, PM_PRF_V2};
}

static void check_trial(pm_prf_version version, uint64_t seed, int32_t max_vocab_size, bool rigged)
{
    trial *row = trial_make(version, seed, max_vocab_size);
    const bool skip = seed % 2;
    const int32_t width = 1 + (int32_t)(seed % 5 ? seed % 9 : seed % PM_MAX_CONTEXT_WIDTH);
    const pm_config *config =
        config_of("{%s, context_width: %d}", key_settings(version, ~seed), width);
    if (!skip) {
        int32_t context[PM_MAX_CONTEXT_WIDTH];
        for (int32_t i = 0; i < width; i++)
            context[i] = i + row->position < width
                             ? -1
                             : row->transcript[row->plan.transcript.length - width + i];
        row->plan.stream = version == PM_PRF_V1
                               ? pm_keyed_stream(~seed, context, width)
                               : stream_from_openssl(key_label(~seed), context, width);
    }
    if (rigged)
        trial_rig(row);

    const result want = draw_on(PM_BACKEND_SCALAR, config, row, skip, true);
    const char *fault =
        trial_judge(&row->plan, want.status, (pm_drawn){want.token, want.probability, 0});
    if (fault)
        cr_assert_fail("seed %llu: %s", seed + 0ull, fault);
    for (pm_backend backend = PM_BACKEND_SCALAR; (backend = next_backend(backend));) {
        const result plain = draw_on(backend, config, row, skip, false);
        const result full = draw_on(backend, config, row, skip, true);
        if (plain.token != want.token || full.token != want.token || plain.status != want.status ||
            full.status != want.status || full.probability != want.probability)
            cr_assert_fail("seed %llu: %s gives %d, or %d at %a; scalar gives %d at %a",
                           seed + 0ull, pm_backend_name(backend), plain.token, full.token,
                           full.probability, want.token, want.probability);
    }
    trial_free(row);
    clean_up();
}

TEST_EACH_VERSION(properties, narrow_rows_agree_everywhere)
{
    for (uint64_t seed = 0; seed < trials(1500); seed++)
        check_trial(version, seed, 5000, false);
}

TEST_EACH_VERSION(properties, wide_rows_agree_everywhere)
{
    for (uint64_t seed = 0; seed < trials(300); seed++)
        check_trial(version, seed + (UINT64_C(1) << 32), 262144, false);
}

TEST_EACH_VERSION(properties, rows_that_cancel_their_noise_agree_everywhere)
{
    for (uint64_t seed = 0; seed < trials(300); seed++)
        check_trial(version, seed + (UINT64_C(2) << 32), seed % 50 ? 5000 : 262144, true);
}

TEST_EACH_VERSION(properties, the_judge_refuses_a_wrong_token_probability_or_eighths)
{
    const float logits[] = {0.0f, 1.0f, 2.0f, -30.0f};
    const pm_plan plan = {.logits = logits,
                          .vocab_size = 4,
                          .sampling = pm_neutral_sampling(),
                          .stream = pm_unmarked_stream(version, 1, 0),
                          .max_eighths = 256};
    int accepted = 0;
    for (int32_t token = 0; token < 4; token++) {
        const float probability = expf(logits[token]) / (1 + expf(1) + expf(2));
        const int32_t eighths = PM_MIN((int32_t)(-8 * logf(probability)), plan.max_eighths);
        const pm_drawn right = {token, probability, eighths};
        const pm_drawn wrong[] = {{token, probability * 1.01f + 1e-9f, eighths},
                                  {token, probability, eighths + 1},
                                  {token, probability, eighths - 1}};
        accepted += !trial_judge(&plan, PM_ROW_OK, right);
        for (size_t i = 0; i < PM_COUNT(wrong); i++)
            cr_assert_not_null(trial_judge(&plan, PM_ROW_OK, wrong[i]));
    }
    cr_assert_eq(accepted, 1);
}

/* Estimates settle most draws. Here top_p falls on the winner's very edge, where they cannot. */
TEST_EACH_VERSION(properties, the_edge_of_the_nucleus_is_the_same_everywhere)
{
    enum { WIDTH = 20000 };
    static float logits[WIDTH];
    int flips = 0;
    for (uint64_t seed = 0; seed < trials(12); seed++) {
        dice d = {seed};
        for (int32_t i = 0; i < WIDTH; i++)
            logits[i] = -1.1f * logf((float)roll(&d, WIDTH) + 1);
        trial row = {.plan = {.vocab_size = WIDTH, .sampling = pm_neutral_sampling()},
                     .seed = seed,
                     .block = logits,
                     .block_size = sizeof logits};
        const pm_config *config = plain_config(version);
        const int32_t winner = draw_on(PM_BACKEND_SCALAR, config, &row, true, false).token;
        double before = 0, total = 0;
        for (int32_t i = 0; i < WIDTH; i++) {
            total += exp((double)logits[i]);
            if (pm_rank_of(logits[i], i) > pm_rank_of(logits[winner], winner))
                before += exp((double)logits[i]);
        }
        for (int step = -2; step <= 2; step++) {
            row.plan.sampling.top_p = (float)(before / total * (1 + step * 2e-7));
            const int32_t want = draw_on(PM_BACKEND_SCALAR, config, &row, true, false).token;
            flips += want != winner;
            FOR_EACH_BACKEND (backend)
                cr_assert_eq(draw_on(backend, config, &row, true, false).token, want);
        }
        clean_up();
    }
    cr_assert(flips > 0 && (uint64_t)flips < 5 * trials(12), "the edge was never crossed");
}
