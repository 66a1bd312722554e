/* An engine that owns its history gets a sampler's tokens from the stateless calls. */
#include "harness.h"
#include "support/dice.h"

#include <math.h>

TestSuite(engines, .fini = clean_up);

enum { VOCAB_SIZE = 6, REQUESTS = 3, MAX_DRAFTS = 3, ROWS = REQUESTS * (MAX_DRAFTS + 1) };
enum { PROMPT_LENGTH = 3, STRIDE = PM_MAX_OPENING + 32 };

/* A model whose logits follow from the last token. It is the more sure, the larger `peak`. */
static void run_model(int32_t last_token, float peak, float *logits)
{
    dice from = {(uint64_t)last_token};
    for (int32_t token = 0; token < VOCAB_SIZE; token++)
        logits[token] = roll_fraction(&from) + (token == (last_token + 1) % VOCAB_SIZE ? peak : 0);
}

typedef struct engine {
    const pm_config *config;
    float peak;
    int32_t length; /* of each answer */
    int32_t expected[REQUESTS][STRIDE];

    int32_t *tokens, *total_lengths, *requests, *offsets, *top_ks, *drawn;
    float *logits, *top_ps, *penalties;
    uint64_t *seeds;
    pm_mask_args mask;
    pm_draw_args draw;
} engine;

static void build(engine *self, pm_backend backend)
{
    self->tokens = SHARE_ZEROS(backend, int32_t, REQUESTS * STRIDE);
    self->total_lengths = SHARE_ZEROS(backend, int32_t, REQUESTS);
    const pm_history history = {.tokens = self->tokens,
                                .stride = STRIDE,
                                .prompt_lengths = SHARE(backend, int32_t, 3, 3, 3),
                                .total_lengths = self->total_lengths};
    self->mask = (pm_mask_args){.backend = backend,
                                .num_requests = REQUESTS,
                                .requests = self->requests = SHARE_ZEROS(backend, int32_t, ROWS),
                                .offsets = self->offsets = SHARE_ZEROS(backend, int32_t, ROWS),
                                .history = history,
                                .config = self->config,
                                .profile = "tenant",
                                .skip = SHARE_ZEROS(backend, uint8_t, ROWS)};
    self->draw = (pm_draw_args){
        .backend = backend,
        .num_requests = REQUESTS,
        .requests = self->requests,
        .offsets = self->offsets,
        .history = history,
        .profile = "tenant",
        .skip = self->mask.skip,
        .logits = self->logits = SHARE_ZEROS(backend, float, ROWS *VOCAB_SIZE),
        .vocab_size = VOCAB_SIZE,
        .seeds = self->seeds = SHARE_ZEROS(backend, uint64_t, REQUESTS),
        .top_ks = self->top_ks = SHARE_ZEROS(backend, int32_t, REQUESTS),
        .top_ps = self->top_ps = SHARE_ZEROS(backend, float, REQUESTS),
        .frequency_penalties = self->penalties = SHARE_ZEROS(backend, float, REQUESTS),
        .openings = SHARE_ZEROS(backend, int16_t, REQUESTS * PM_MAX_OPENING),
        .tokens = self->drawn = SHARE_ZEROS(backend, int32_t, ROWS)};
}

/* Gives a slot a new request, clearing nothing, and notes what a sampler answers to it. */
static void admit(engine *self, int32_t slot, dice *from)
{
    int32_t *expected = self->expected[slot];
    for (int32_t i = 0; i < PROMPT_LENGTH; i++)
        expected[i] = self->tokens[slot * STRIDE + i] = roll(from, VOCAB_SIZE);
    self->total_lengths[slot] = PROMPT_LENGTH;
    self->seeds[slot] = roll_bits(from);

    pm_sampler *sampler = sampler_of(self->config, (pm_sampler_options){.vocab_size = VOCAB_SIZE,
                                                                        .max_batch = 1,
                                                                        .max_length = STRIDE,
                                                                        .profile = "tenant",
                                                                        .default_opening_nats = 5});
    START(sampler, 0, request.seed = &self->seeds[slot], request.prompt = expected,
          request.prompt_length = PROMPT_LENGTH,
          request.top_k = self->top_ks[slot] = one_in(from, 2) ? 4 : -1,
          request.top_p = self->top_ps[slot] = one_in(from, 2) ? 0.9f : 1,
          request.frequency_penalty = self->penalties[slot] = one_in(from, 2) ? 0.001f : 0);
    for (int32_t i = PROMPT_LENGTH; i <= PROMPT_LENGTH + self->length + MAX_DRAFTS; i++) {
        float logits[VOCAB_SIZE];
        run_model(expected[i - 1], self->peak, logits);
        MUST(pm_sampler_next(sampler, 0, logits, &expected[i], &error));
    }
}

/* Adds a request's rows to the batch, with drafts that are mostly right. */
static void schedule(engine *self, int32_t slot, dice *from)
{
    const int32_t total = self->total_lengths[slot], drafts = roll(from, MAX_DRAFTS + 1);
    int32_t *next = self->tokens + slot * STRIDE + total;
    for (int32_t offset = 0; offset <= drafts; offset++) {
        const int32_t row = self->draw.rows++;
        self->requests[row] = slot;
        self->offsets[row] = offset;
        run_model(next[offset - 1], self->peak, self->logits + row * VOCAB_SIZE);
        next[offset] =
            one_in(from, 5) ? roll(from, VOCAB_SIZE) : self->expected[slot][total + offset];
    }
}

/* Keeps the tokens of the request whose rows start at `first`, up to its first wrong draft. */
static void commit(engine *self, int32_t first)
{
    const int32_t slot = self->requests[first];
    bool was_drafted = true;
    for (int32_t row = first; was_drafted && row < self->draw.rows && self->requests[row] == slot;
         row++) {
        const int32_t index = self->total_lengths[slot]++;
        cr_assert_eq(self->drawn[row], self->expected[slot][index], "%s, position %d",
                     pm_backend_name(self->draw.backend), index - PROMPT_LENGTH);
        was_drafted = self->tokens[slot * STRIDE + index] == self->drawn[row];
        self->tokens[slot * STRIDE + index] = self->drawn[row];
    }
}

static void serve(pm_prf_version version, const char *settings, float peak, int32_t length,
                  int32_t steps)
{
    const pm_config *config = config_of("profiles: [{name: first, key: 1}, {name: tenant, %s, %s}]",
                                        key_settings(version, 2), settings);
    FOR_EACH_BACKEND (backend) {
        dice from = {7};
        engine self = {.config = config, .peak = peak, .length = length};
        build(&self, backend);
        for (int32_t slot = 0; slot < REQUESTS; slot++)
            admit(&self, slot, &from);
        for (int32_t step = 0; step < steps; step++) {
            self.draw.rows = 0;
            for (int32_t slot = 0; slot < REQUESTS; slot++) {
                if (self.total_lengths[slot] >= PROMPT_LENGTH + length)
                    admit(&self, slot, &from);
                schedule(&self, slot, &from);
            }
            self.mask.rows = self.draw.rows;
            run_mask(self.mask);
            run_draw(config, self.draw);
            for (int32_t row = 0; row < self.draw.rows; row++)
                if (self.offsets[row] == 0 && !one_in(&from, 6)) /* or the draw is discarded */
                    commit(&self, row);
        }
    }
}

TEST_EACH_VERSION(engines, an_unset_opening_has_five_nats)
{
    serve(version, "context_width: 3", 1, 12, 30);
}

TEST_EACH_VERSION(engines, the_mask_follows_the_profile)
{
    serve(version, "context_width: 2, opening_nats: 0, deduplicate_contexts: none", 1, 12, 12);
    serve(version, "context_width: 2, opening_nats: 1, deduplicate_contexts: all", 1, 12, 12);
    serve(version, "context_width: 2, opening_nats: 2, deduplicate_contexts_max_history: 3", 1, 12,
          12);
}

Test(engines, the_dual_key_routes_a_draft_by_its_own_position)
{
    serve(PM_PRF_V1, "algorithm: dual_key_gumbel, alpha: 0.5, opening_nats: 2", 0, 12, 12);
}

/* Most tokens here add no eighth, so the openings run into their limit. */
TEST_EACH_VERSION(engines, an_opening_ends_at_its_longest)
{
    serve(version, "opening_nats: 32, deduplicate_contexts: none", 6, PM_MAX_OPENING + 20, 170);
}

Test(engines, a_draft_out_of_place_fails_its_row_and_leaves_the_ledger)
{
    const pm_row_status ok = PM_ROW_OK, bad = PM_ROW_BAD_SETTING;
    const pm_row_status expected[] = {ok, ok, bad, bad, bad, ok, bad, PM_ROW_NOTHING_TO_DRAW, bad};
    FOR_EACH_BACKEND (backend) {
        engine self = {.config = config_of("profiles: [{name: tenant, key: 2}]")};
        build(&self, backend);
        self.draw.rows = 9;
        self.draw.requests = SHARE(backend, int32_t, 0, 0, 0, 1, 1, 2, 2, 1, 1);
        self.draw.offsets = SHARE(backend, int32_t, 0, 1, 3, 1, -1, 0, 1, 0, 0);
        self.draw.top_ps = NULL;
        self.draw.statuses = SHARE_ZEROS(backend, pm_row_status, 9);
        memcpy(self.total_lengths, (int32_t[]){3, 3, STRIDE}, sizeof(int32_t[REQUESTS]));
        for (int32_t token = 0; token < VOCAB_SIZE; token++)
            self.logits[7 * VOCAB_SIZE + token] = NAN;
        run_draw(self.config, self.draw);
        cr_assert_arr_eq(self.draw.statuses, expected, sizeof expected);

        /* Each of six equal tokens gives 14 eighths. */
        const int16_t entries[REQUESTS * PM_MAX_OPENING] = {40 - 14, 40 - 28};
        cr_assert_arr_eq(self.draw.openings, entries, sizeof entries);
    }
}

Test(engines, wrong_calls_are_refused_by_name)
{
    engine self = {.config = config_of("profiles: [{name: tenant, key: 2}]")};
    build(&self, PM_BACKEND_AUTO);
    pm_mask_args *mask = &self.mask;
    pm_draw_args *draw = &self.draw;
    mask->struct_size = sizeof *mask;
    draw->struct_size = sizeof *draw;
    mask->rows = draw->rows = 1;

    mask->context_width = 4;
    MUST_REFUSE(pm_mask(mask, NULL, 0, NULL, &error), PM_ERR_ARGUMENT, "with a config");
    mask->config = NULL;
    MUST_REFUSE(pm_mask(mask, NULL, 0, NULL, &error), PM_ERR_ARGUMENT, "needs a config");
    draw->skip = NULL;
    draw->seeds = NULL;
    MUST_REFUSE(pm_draw(self.config, draw, NULL, 0, NULL, &error), PM_ERR_ARGUMENT,
                "an opening needs seeds");
    draw->requests = NULL;
    MUST_REFUSE(pm_draw(self.config, draw, NULL, 0, NULL, &error), PM_ERR_ARGUMENT,
                "need requests");
    draw->profile = "other";
    MUST_REFUSE(pm_draw(self.config, draw, NULL, 0, NULL, &error), PM_ERR_CONFIG, "\"other\"");
}
