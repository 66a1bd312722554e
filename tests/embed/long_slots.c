/* A slot's indexes grow with its history. They must answer as the stateless searches do. */
#include "harness.h"
#include "support/dice.h"

TestSuite(long_slots, .fini = clean_up);

enum { LENGTH = 12000, WIDTH = 12, CONTEXT = 4, DRAFT = 4 };

typedef struct slot {
    pm_sampler *sampler;
    int32_t tokens[LENGTH], prompt_length, length;
} slot;

static pm_history history_of(const slot *self)
{
    return (pm_history){self->tokens, LENGTH, &self->prompt_length, &self->length, PM_INT32, 0};
}

static void append_random(dice *d, slot *self, int32_t count)
{
    int32_t *added = self->tokens + self->length;
    for (int32_t i = 0; i < count; i++)
        added[i] = roll(d, WIDTH);
    MUST(pm_sampler_append(self->sampler, 0, added, (size_t)count, &error));
    self->length += count;
}

static void take_back(slot *self, int32_t count)
{
    MUST(pm_sampler_rollback(self->sampler, 0, (size_t)count, &error));
    self->length -= count;
}

/* Draws one token, and gives whether its context was a repeat. */
static bool check_step(slot *self)
{
    uint8_t is_repeat = 0;
    run_mask((pm_mask_args){
        .rows = 1, .history = history_of(self), .context_width = CONTEXT, .skip = &is_repeat});
    const int32_t before = counts_of(self->sampler, 0).repeated;
    MUST(pm_sampler_next(self->sampler, 0, (float[WIDTH]){0}, &self->tokens[self->length], &error));
    cr_assert_eq(counts_of(self->sampler, 0).repeated - before, is_repeat, "at %d", self->length);
    self->length++;
    return is_repeat;
}

static void check_draft(const slot *self, int32_t max_ngram)
{
    int32_t drafts[2][DRAFT], counts[2];
    pm_draft_args args = {.rows = 1,
                          .history = history_of(self),
                          .max_ngram = max_ngram,
                          .max_draft = DRAFT,
                          .drafts = drafts[0],
                          .counts = &counts[0]};
    run_draft(args);
    args.drafts = drafts[1];
    args.counts = &counts[1];
    run_sampler_draft(self->sampler, args);
    cr_assert_eq(counts[0], counts[1], "at %d", self->length);
    cr_assert_arr_eq(drafts[0], drafts[1], sizeof drafts[0], "at %d", self->length);
}

Test(long_slots, repeats_and_drafts_are_found_while_the_indexes_grow)
{
    static slot self = {.prompt_length = 30};
    self.sampler =
        sampler_of(config_of("{key: 42, opening_nats: 0, deduplicate_contexts_max_history: null}"),
                   (pm_sampler_options){.vocab_size = WIDTH, .max_batch = 1, .max_length = LENGTH});
    dice d = {1};
    int32_t steps = 0, repeats = 0;
    for (int turn = 0; turn < 2; turn++) { /* the second finds them grown */
        self.length = self.prompt_length;
        START(self.sampler, 0, request.prompt = self.tokens,
              request.prompt_length = (size_t)self.prompt_length);
        for (; self.length < LENGTH - 50; steps++) {
            append_random(&d, &self, roll(&d, 40));
            check_draft(&self, 1 + roll(&d, 10));
            take_back(&self, PM_MIN(roll(&d, 25), self.length - self.prompt_length));
            repeats += check_step(&self);
        }
    }
    cr_assert(repeats > steps / 10 && repeats < steps / 2);
}
