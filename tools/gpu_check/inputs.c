#include "inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Version 2 takes only a secret, and a config cannot hold one itself. */
#define SECRET_VARIABLE "PHILOMARK_GPU_CHECK_SECRET"

key_settings secret_key(trial *t, pm_slice digits)
{
    char secret[128];
    snprintf(secret, sizeof secret, "%.*s", (int)digits.size, digits.data);
    expect(t, setenv(SECRET_VARIABLE, secret, 1) == 0, "cannot set " SECRET_VARIABLE);
    return (key_settings){"prf: blake2s-philox-v2, secret_env: " SECRET_VARIABLE};
}

key_settings random_key(trial *t, pm_prf_version version)
{
    key_settings key;
    if (version == PM_PRF_V1) {
        snprintf(key.yaml, sizeof key.yaml, "key: %" PRIu64, random_bits(t));
        return key;
    }
    char digits[33];
    snprintf(digits, sizeof digits, "%032" PRIx64, random_bits(t));
    return secret_key(t, pm_slice_of(digits));
}

pm_prf_version random_version(trial *t)
{
    return one_in(t, 2) ? PM_PRF_V1 : PM_PRF_V2;
}

pm_config *random_config(trial *t)
{
    static const char *const algorithms[] = {"gumbel", "dual_key_gumbel, alpha: 0.4"};
    static const char *const modes[] = {"none", "single_turn", "single_turn", "all"};
    static const char *const windows[] = {"1", "7", "100", "null"};
    static const int widths[] = {1, 2, 2, 4, 4, 5, 15, 16, PM_MAX_CONTEXT_WIDTH};
    static const char *const openings[] = {"null", "0", "0.3", "2", "5", "32"};
    const pm_prf_version version = random_version(t);
    const key_settings key = random_key(t, version);
    const char *opening = RANDOM_CHOICE(t, openings);
    const char *algorithm = version == PM_PRF_V1 ? RANDOM_CHOICE(t, algorithms) : "gumbel";
    const char *mode = RANDOM_CHOICE(t, modes);
    const char *window = RANDOM_CHOICE(t, windows);
    return make_config(t,
                       "{%s, algorithm: %s, context_width: %d, opening_nats: %s, "
                       "deduplicate_contexts: %s, deduplicate_contexts_max_history: %s}",
                       key.yaml, algorithm, RANDOM_CHOICE(t, widths), opening, mode, window);
}

pm_config *plain_config(trial *t)
{
    const key_settings key = random_key(t, random_version(t));
    return make_config(t, "{%s, context_width: 1}", key.yaml);
}

int32_t config_width(const pm_config *config)
{
    pm_profile_info info = PM_PROFILE_INFO_INIT;
    pm_config_get_profile(config, 0, &info, NULL);
    return (int32_t)info.context_width;
}

int32_t random_small_vocab(trial *t)
{
    static const int32_t edges[] = {1, 2, 3, 4, 5, 16, 64, 65, 127, 128, 129, 512, 513, 4096, 4097};
    return one_in(t, 2) ? RANDOM_CHOICE(t, edges) : random_between(t, 1, 9000);
}

void zipf_logits(trial *t, float *logits, int32_t count, float exponent)
{
    for (int32_t i = 0; i < count; i++) {
        const int32_t place = random_between(t, 0, i);
        logits[i] = place < i ? logits[place] : 0.0f;
        logits[place] = -exponent * logf((float)i + 1.0f);
    }
}

float share_before(const float *logits, int32_t count, int32_t token)
{
    uint64_t before = 0, total = 0;
    for (int32_t i = 0; i < count; i++) {
        const uint64_t mass = pm_mass(logits[i], 0.0f, 1.0f);
        before += pm_rank_of(logits[i], i) > pm_rank_of(logits[token], token) ? mass : 0;
        total += mass;
    }
    return (float)((double)before / (double)total);
}

enum { BELL, EQUAL, TIED, RISING, FALLING, MASKED, FAR_FROM_ZERO, EXTREME, SHAPES };

static float shaped_logit(trial *t, int shape, int32_t token)
{
    static const float ties[] = {-1.0f, -0.0f, 0.0f, 0.5f, 2.0f};
    static const float extremes[] = {-FLT_MAX, -1e30f, -FLT_MIN, 1e-42f, 1e30f, FLT_MAX};
    switch (shape) {
    case BELL: return 3.0f * sinf((float)token) - 2.0f * logf(random_unit(t));
    case EQUAL: return 1.5f;
    case TIED: return RANDOM_CHOICE(t, ties);
    case RISING: return (float)token * 0x1p-9f;
    case FALLING: return -1.5f * logf((float)token + 1.0f);
    case MASKED: return one_in(t, 200) ? 4.0f * random_unit(t) : -INFINITY;
    case FAR_FROM_ZERO: return 3e6f + 12.0f * random_unit(t);
    default: return RANDOM_CHOICE(t, extremes);
    }
}

void random_logits(trial *t, float *logits, int32_t count)
{
    const int shape = random_between(t, 0, SHAPES + 3);
    if (shape >= SHAPES)
        zipf_logits(t, logits, count, 0.5f + 2.0f * random_unit(t));
    for (int32_t i = 0; i < count && shape < SHAPES; i++)
        logits[i] = shaped_logit(t, shape, i);

    static const float spoilers[] = {NAN, NAN, -INFINITY, INFINITY};
    while (one_in(t, 5)) {
        const float spoiler = RANDOM_CHOICE(t, spoilers);
        logits[random_between(t, 0, count - 1)] = spoiler;
    }
    if (one_in(t, 40))
        for (int32_t i = 0; i < count; i++)
            logits[i] = i % 2 ? NAN : -INFINITY;
}

/* Rounds towards zero. */
static uint16_t to_float16(float value)
{
    const uint32_t sign = pm_float_bits(value) >> 31 << 15;
    const float magnitude = fabsf(value);
    if (!(magnitude < 65536.0f))
        return (uint16_t)(sign | (isnan(value) ? 0x7E00 : 0x7C00));
    if (magnitude < 0x1p-14f)
        return (uint16_t)(sign | (uint32_t)(magnitude * 0x1p24f));
    return (uint16_t)(sign | ((pm_float_bits(magnitude) >> 13) - ((127 - 15) << 10)));
}

void encode_logits(const float *logits, int32_t count, pm_logit_type type, void *array,
                   int64_t first)
{
    for (int32_t i = 0; i < count; i++) {
        if (type == PM_FLOAT16)
            ((uint16_t *)array)[first + i] = to_float16(logits[i]);
        else if (type == PM_BFLOAT16)
            ((uint16_t *)array)[first + i] = (uint16_t)(pm_float_bits(logits[i]) >> 16);
        else
            ((float *)array)[first + i] = type == PM_PROBABILITIES ? expf(logits[i]) : logits[i];
    }
}

pm_sampling_params random_settings(trial *t, int32_t vocab_size)
{
    static const float temperatures[] = {1, 1, 1, 1, 0.7f, 0.7f, 0.2f, 3, 1e-5f, 1e30f, 0};
    static const float top_ps[] = {0.9f, 0.9f, 0.95f, 0.5f, 0.25f, 0.05f, 1e-9f, 0.9999999f, 0};
    static const float min_ps[] = {0.05f, 0.3f, 1e-4f, 1e-30f, 1};
    const int32_t top_ks[] = {
        1, 2, 40, 50, 256, 257, 1000, vocab_size - 1, vocab_size, random_between(t, 1, vocab_size)};
    pm_sampling_params settings = pm_neutral_sampling();
    settings.temperature = RANDOM_CHOICE(t, temperatures);
    if (one_in(t, 2))
        settings.top_k = RANDOM_CHOICE(t, top_ks);
    if (one_in(t, 2))
        settings.top_p = RANDOM_CHOICE(t, top_ps);
    if (one_in(t, 4))
        settings.min_p = RANDOM_CHOICE(t, min_ps);
    if (one_in(t, 4))
        settings.repetition_penalty = 0.5f + 1.5f * random_unit(t);
    if (one_in(t, 4))
        settings.frequency_penalty = random_unit(t) - 0.5f;
    if (one_in(t, 5))
        settings.presence_penalty = 4.0f * random_unit(t) - 2.0f;
    return settings;
}

int32_t *random_requests(mirror *m, int32_t rows, int32_t num_requests)
{
    int32_t *requests = mirror_add(m, "requests", (size_t)rows, sizeof *requests);
    for (int32_t row = 0; row < rows; row++) {
        const int32_t reach = one_in(m->trial, 4);
        requests[row] = random_between(m->trial, -reach, num_requests - 1 + reach);
    }
    return requests;
}

pm_history random_history(mirror *m, int32_t num_requests, int32_t longest, int32_t alphabet)
{
    trial *t = m->trial;
    const pm_int_type type = random_between(t, PM_INT32, PM_INT64);
    const int32_t count = num_requests * longest;
    void *tokens = mirror_add(m, "history", (size_t)count, pm_int_size(type));
    for (int32_t i = 0; i < count; i++)
        pm_int_put(tokens, type, i, random_between(t, 0, alphabet - 1));

    static const int64_t strays[] = {-1, -7, INT32_MAX, INT64_C(1) << 32};
    int32_t *prompts = mirror_add(m, "prompt_lengths", (size_t)num_requests, sizeof *prompts);
    int32_t *totals = mirror_add(m, "total_lengths", (size_t)num_requests, sizeof *totals);
    for (int32_t i = 0; i < num_requests; i++) {
        totals[i] = one_in(t, 4) ? longest : random_between(t, 0, longest);
        prompts[i] = one_in(t, 4) ? 0 : random_between(t, 0, totals[i]);
        if (totals[i] > 0 && one_in(t, 20))
            pm_int_put(tokens, type, i * longest + totals[i] / 2, RANDOM_CHOICE(t, strays));
        if (one_in(t, 30))
            totals[i] = one_in(t, 2) ? longest + 1 : prompts[i] - 1;
    }
    return (pm_history){tokens, longest, prompts, totals, type, 0};
}

pm_contexts random_contexts(mirror *m, int32_t rows, int32_t width, int32_t alphabet)
{
    trial *t = m->trial;
    const pm_int_type type = random_between(t, PM_INT32, PM_INT64);
    const int32_t stride = width + random_between(t, 0, 2);
    void *tokens = mirror_add(m, "contexts", (size_t)rows * (size_t)stride, pm_int_size(type));
    for (int32_t row = 0; row < rows; row++) {
        const int32_t padding = one_in(t, 4) ? random_between(t, 1, width) : 0;
        for (int32_t i = 0; i < width; i++)
            pm_int_put(tokens, type, row * stride + i,
                       i < padding ? PM_NO_TOKEN : random_between(t, 0, alphabet - 1));
        if (one_in(t, 30))
            pm_int_put(tokens, type, row * stride, -2);
    }
    return (pm_contexts){tokens, stride, type, 0};
}

void *maybe_integers(mirror *m, const char *name, int32_t count, size_t element_size, int32_t low,
                     int32_t high)
{
    if (one_in(m->trial, 2))
        return NULL;
    void *array = mirror_add(m, name, (size_t)count, element_size);
    for (int32_t i = 0; i < count; i++) {
        const int32_t value = random_between(m->trial, low, high);
        if (element_size == 1)
            ((uint8_t *)array)[i] = (uint8_t)value;
        else
            pm_int_put(array, element_size == 8 ? PM_INT64 : PM_INT32, i, value);
    }
    return array;
}

pm_draw_args plain_draw_args(mirror *m, int32_t rows, int32_t vocab_size)
{
    pm_draw_args args = PM_DRAW_ARGS_INIT;
    args.rows = rows;
    args.vocab_size = vocab_size;
    args.contexts.tokens = mirror_add(m, "contexts", (size_t)rows, 4);
    args.tokens = mirror_add(m, "tokens", (size_t)rows, 4);
    return args;
}

pm_draft_args random_draft_args(mirror *m, int32_t rows, int32_t max_draft)
{
    trial *t = m->trial;
    pm_draft_args args = PM_DRAFT_ARGS_INIT;
    args.rows = rows;
    args.max_ngram = one_in(t, 8) ? PM_MAX_NGRAM : random_between(t, 1, 5);
    args.max_draft = max_draft;
    args.budget = one_in(t, 2) ? 0 : random_between(t, 1, rows * (max_draft / 2 + 2));
    args.token_type = random_between(t, PM_INT32, PM_INT64);
    args.caps = maybe_integers(m, "caps", rows, 4, -1, max_draft + 2);
    args.remaining = maybe_integers(m, "remaining", rows, 4, -1, 20);
    args.prefill = maybe_integers(m, "prefill", rows, 4, -9, 3);
    args.drafts =
        mirror_add(m, "drafts", (size_t)rows * (size_t)max_draft, pm_int_size(args.token_type));
    args.counts = mirror_add(m, "counts", (size_t)rows, 4);
    args.statuses = maybe_integers(m, "statuses", rows, 4, -1, -1);
    return args;
}
