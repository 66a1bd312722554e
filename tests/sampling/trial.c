#include "trial.h"

#include "support/dice.h"

#include <stdlib.h>

enum shape {
    BELL,
    PEAKS,
    ZIPF,
    FEW_LEVELS,
    ALL_EQUAL,
    RISING,
    FALLING,
    STAIRS_UP,
    STAIRS_DOWN,
    SHAPES
};

static float bell(dice *d)
{
    float sum = -2.0f;
    for (int i = 0; i < 4; i++)
        sum += roll_fraction(d);
    return sum * 3;
}

/* Sorted and tied at once, with steps that end inside tiles. */
static float stair(int32_t token, int32_t width)
{
    const int32_t step = token / (1 + width / 23);
    return (float)step;
}

static float shaped_logit(dice *d, enum shape shape, float spread, int32_t token, int32_t width)
{
    switch (shape) {
    case BELL: return bell(d) * spread;
    case PEAKS: { /* as from a chat model */
        const float height = one_in(d, 1 + width / 12) ? 8 + 14 * roll_fraction(d) : 0;
        return height + bell(d) * spread;
    }
    case ZIPF: return -spread * pm_log((float)roll(d, width) + 1);
    case FEW_LEVELS: return (float)(roll(d, 4) - 2) * (one_in(d, 2) ? spread : -spread);
    case RISING: return -spread * pm_log((float)(width - token));
    case FALLING: return -spread * pm_log((float)token + 1);
    case STAIRS_UP: return spread * stair(token, width);
    case STAIRS_DOWN: return -spread * stair(token, width);
    default: return 0.0f;
    }
}

static uint16_t to_float16(float value)
{
    const uint32_t sign = pm_float_bits(value) >> 16 & 0x8000u;
    const float size = fabsf(value);
    if (!(size < 65536.0f))
        return (uint16_t)(sign | (isnan(value) ? 0x7D00u : 0x7C00u));
    if (size < 0x1p-14f)
        return (uint16_t)(sign | (uint32_t)(size * 0x1p24f));
    return (uint16_t)(sign | ((pm_float_bits(size) >> 13) - ((127 - 15) << 10)));
}

/* Probabilities are equal or well apart, so that rounding their logarithms makes no new tie. */
static float to_probability(float logit)
{
    if (!isfinite(logit))
        return logit == -INFINITY ? 0.0f : logit;
    return logit < -150 ? -1.0f : ldexpf(pm_exp2(floorf(PM_MIN(logit - 60, 0) * 256) / 256), -75);
}

static void put_logit(void *row, pm_logit_type type, int32_t token, float logit)
{
    if (type == PM_FLOAT16)
        ((uint16_t *)row)[token] = to_float16(logit);
    else if (type == PM_BFLOAT16)
        ((uint16_t *)row)[token] = (uint16_t)(pm_float_bits(logit) >> 16);
    else
        ((float *)row)[token] = type == PM_FLOAT32 ? logit : to_probability(logit);
}

static void fill_row(dice *d, void *row, pm_logit_type type, int32_t width)
{
    static const float spreads[] = {1e-6f, 0.1f, 0.7f, 1.0f, 1.3f, 2.0f, 2.0f, 6.0f};
    static const float offsets[] = {0, 0, 0, 0, 20, 50, -90, 3000, 1e30f, -FLT_MAX};
    static const float masked_shares[] = {0, 0, 0, 0, 0, 0.01f, 0.01f, 0.5f, 0.99f, 0.9999f};
    const float masks[] = {-INFINITY, NAN, -NAN, pm_bits_float(0x7FA00000u), -FLT_MAX, -1e9f};
    static const float spikes[] = {INFINITY, FLT_MAX, 30.0f, 8.0f, 8.0f, 8.0f};

    const enum shape shape = roll(d, SHAPES);
    const float spread = ROLL_ONE_OF(d, spreads), offset = ROLL_ONE_OF(d, offsets);
    const float masked_share = ROLL_ONE_OF(d, masked_shares), mask = ROLL_ONE_OF(d, masks);
    const int32_t run = one_in(d, 4) ? 1 + roll(d, 300) : 1; /* tokens are masked together */
    bool is_masked = false;
    for (int32_t token = 0; token < width; token++) {
        const float logit = shaped_logit(d, shape, spread, token, width);
        if (token % run == 0)
            is_masked = roll_fraction(d) < masked_share;
        put_logit(row, type, token, is_masked ? mask : offset == 0 ? logit : logit + offset);
    }
    const float spike = ROLL_ONE_OF(d, spikes);
    for (int32_t left = one_in(d, 8) ? roll(d, 4) : 0; left > 0; left--)
        put_logit(row, type, roll(d, width), spike);
}

static pm_sampling_params roll_settings(dice *d, int32_t width)
{
    static const float temperatures[] = {1, 1, 1, 0.7f, 0.7f, 0.2f, 1.5f, 40, 1e-5f, 1e30f, 0};
    static const float top_ps[] = {0.9f, 0.9f, 0.95f, 0.5f, 0.99f, 0.999999f, 0.05f, 1e-9f, 0};
    static const float min_ps[] = {0.05f, 0.3f, 1e-4f, 1e-30f, 1};
    const int32_t top_ks[] = {1, 2, 5, 40, 40, 300, width / 100, width / 2, width - 1, width + 1};

    pm_sampling_params sampling = pm_neutral_sampling();
    sampling.temperature = ROLL_ONE_OF(d, temperatures);
    if (one_in(d, 3))
        sampling.top_k = one_in(d, 4) ? 1 + roll(d, 260) : ROLL_ONE_OF(d, top_ks);
    if (!one_in(d, 3))
        sampling.top_p = one_in(d, 3) ? roll_fraction(d) : ROLL_ONE_OF(d, top_ps);
    if (one_in(d, 4))
        sampling.min_p = ROLL_ONE_OF(d, min_ps);
    if (one_in(d, 5))
        sampling.repetition_penalty = 0.5f + roll_fraction(d);
    if (one_in(d, 6))
        sampling.frequency_penalty = roll_fraction(d) * 4 - 2;
    if (one_in(d, 6))
        sampling.presence_penalty = roll_fraction(d) * 4 - 2;
    return sampling;
}

static int32_t roll_width(dice *d, int32_t most)
{
    static const int32_t edges[] = {1,    2,    3,    63,    64,     65,    1023,
                                    4095, 4096, 4097, 32000, 151936, 262144};
    const int32_t width = one_in(d, 4) ? ROLL_ONE_OF(d, edges) : 1 + roll(d, 4 << roll(d, 17));
    return width <= most ? width : 1 + width % most;
}

static trial *roll_trial(dice *d, pm_prf_version version, int32_t vocab_size, pm_logit_type type)
{
    trial *row = calloc(1, sizeof *row);
    if (!row)
        abort();
    pm_plan *plan = &row->plan;
    plan->vocab_size = vocab_size;
    plan->logit_type = type;
    plan->sampling = roll_settings(d, plan->vocab_size);

    const size_t element = pm_logit_size(plan->logit_type);
    row->misalignment = (size_t)roll(d, 9) * element;
    row->block_size = row->misalignment + (size_t)plan->vocab_size * element;
    row->block = calloc(1, row->block_size);
    if (!row->block)
        abort();
    plan->logits = (char *)row->block + row->misalignment;
    fill_row(d, (char *)row->block + row->misalignment, plan->logit_type, plan->vocab_size);

    plan->transcript = (pm_transcript){row->transcript, PM_INT32, 0, roll(d, TRIAL_MAX_PAST + 1)};
    plan->transcript.prompt_length = roll(d, plan->transcript.length + 1);
    for (int32_t i = 0; i < plan->transcript.length; i++)
        row->transcript[i] =
            i > 0 && one_in(d, 3) ? row->transcript[roll(d, i)] : roll(d, plan->vocab_size);

    row->seed = roll_bits(d);
    row->position = pm_next_position(&plan->transcript);
    plan->stream = (pm_stream){.counter = {(uint32_t)row->position, 0, 0x504D4642},
                               .key = {(uint32_t)row->seed, (uint32_t)(row->seed >> 32)},
                               .version = version};
    return row;
}

trial *trial_make(pm_prf_version version, uint64_t seed, int32_t max_vocab_size)
{
    dice d = {seed};
    const int32_t vocab_size = roll_width(&d, max_vocab_size);
    const pm_logit_type type = one_in(&d, 2) ? PM_FLOAT32 : roll(&d, 4);
    return roll_trial(&d, version, vocab_size, type);
}

trial *trial_make_exactly(pm_prf_version version, uint64_t seed, int32_t vocab_size,
                          pm_logit_type type)
{
    return roll_trial(&(dice){seed}, version, vocab_size, type);
}

/* Which tokens of a tile tie. With one in each, a tile's largest logit is that token's. */
enum field { WHOLE_TILES, NOISIEST, SECOND_NOISIEST, ANY_ONE, ALL_BUT_NOISIEST, FIELDS };

static int32_t noisiest_except(const float *noise, int32_t count, int32_t except)
{
    int32_t found = except == 0 && count > 1;
    for (int32_t i = 0; i < count; i++)
        found = i != except && noise[i] > noise[found] ? i : found;
    return found;
}

/* A bit for each token of the tile. */
static uint64_t entrants_of(dice *d, enum field field, const float *noise, int32_t count)
{
    const int32_t noisiest = noisiest_except(noise, count, -1);
    switch (field) {
    case NOISIEST: return UINT64_C(1) << noisiest;
    case SECOND_NOISIEST: return UINT64_C(1) << noisiest_except(noise, count, noisiest);
    case ANY_ONE: return UINT64_C(1) << roll(d, count);
    case ALL_BUT_NOISIEST: return ~(UINT64_C(1) << noisiest);
    default: return UINT64_MAX;
    }
}

void trial_rig(trial *row)
{
    static const float offsets[] = {0, 0, 0, 20, -90, 3000, 1e6f};
    static const float jitters[] = {0, 1e-6f, 1e-3f, 1e-3f, 0.05f, 1};
    static const float handicaps[] = {INFINITY, NAN, 30, 12};
    const pm_plan *plan = &row->plan;
    dice d = {row->seed};
    const enum field field = roll(&d, FIELDS);
    const float offset = ROLL_ONE_OF(&d, offsets), jitter = ROLL_ONE_OF(&d, jitters);
    const float handicap = ROLL_ONE_OF(&d, handicaps);
    const int32_t rarity = one_in(&d, 3) ? 1 + roll(&d, 40) : 1;

    for (int32_t first = 0; first < plan->vocab_size; first += PM_TILE) {
        const int32_t count = PM_MIN(PM_TILE, plan->vocab_size - first);
        float noise[PM_TILE] = {0};
        for (int32_t i = 0; i < count; i++)
            noise[i] = pm_token_noise(&plan->stream, first + i);
        const uint64_t entrants = one_in(&d, rarity) ? entrants_of(&d, field, noise, count) : 0;
        for (int32_t i = 0; i < count; i++) {
            const float level =
                entrants >> i & 1 ? jitter * roll_fraction(&d) - noise[i] : -handicap;
            put_logit((char *)row->block + row->misalignment, plan->logit_type, first + i,
                      offset + level * plan->sampling.temperature);
        }
    }
}

void trial_free(trial *row)
{
    free(row->block);
    free(row);
}
