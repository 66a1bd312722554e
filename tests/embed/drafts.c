/* Both drafters against the rule written out plainly. */
#include "base/portable.h"
#include "harness.h"
#include "support/dice.h"

TestSuite(drafts, .fini = clean_up);

enum { ROWS = 5, LENGTH = 90, MAX_DRAFT = 6 };

typedef struct batch {
    int32_t tokens[ROWS][LENGTH], prompt_lengths[ROWS], lengths[ROWS];
    int32_t requests[ROWS], caps[ROWS], remaining[ROWS], prefill[ROWS];
    int32_t drafts[ROWS][MAX_DRAFT], counts[ROWS];
} batch;

/* What follows the leftmost `gram` in `text`, up to `cap` tokens. */
static int32_t continuation(const int32_t *text, int32_t length, const int32_t *gram, int32_t size,
                            int32_t cap, int32_t *draft)
{
    for (int32_t start = 0; start + size < length; start++)
        if (memcmp(text + start, gram, (size_t)size * sizeof *gram) == 0) {
            const int32_t count = PM_MIN(cap, length - start - size);
            memcpy(draft, text + start + size, (size_t)count * sizeof *draft);
            return count;
        }
    return 0;
}

static int32_t plain_draft(const batch *in, int32_t request, int32_t max_ngram, int32_t cap,
                           int32_t *draft)
{
    const int32_t *prompt = in->tokens[request], *output = prompt + in->prompt_lengths[request];
    const int32_t made = in->lengths[request] - in->prompt_lengths[request];
    int32_t count = 0;
    for (int32_t size = PM_MIN(max_ngram, made); size > 0 && cap > 0 && count == 0; size--) {
        const int32_t *gram = output + made - size;
        count = continuation(prompt, in->prompt_lengths[request], gram, size, cap, draft);
        if (count == 0)
            count = continuation(output, made, gram, size, cap, draft);
    }
    return count;
}

static void plain_drafts(batch *in, int32_t max_ngram, int32_t budget)
{
    memset(in->drafts, 0, sizeof in->drafts);
    int32_t used = 0;
    for (int32_t row = 0; row < ROWS; row++) {
        in->counts[row] = 0;
        if (in->requests[row] < 0)
            continue;
        if (in->prefill[row] > 0) {
            used += in->prefill[row];
            continue;
        }
        int32_t room = budget > 0 ? budget - used - 1 : MAX_DRAFT;
        for (int32_t later = row + 1; later < ROWS && budget > 0; later++)
            room -= in->requests[later] >= 0;
        const int32_t cap =
            PM_MIN(PM_MIN(in->caps[row], MAX_DRAFT), PM_MIN(in->remaining[row] - 1, room));
        in->counts[row] = plain_draft(in, in->requests[row], max_ngram, cap, in->drafts[row]);
        used += 1 + in->counts[row];
    }
}

/* Mostly copies of earlier tokens, so that long matches are common. */
static void extend(dice *d, int32_t *tokens, int32_t from, int32_t to)
{
    const int32_t period = 1 + roll(d, 20);
    for (int32_t i = from; i < to; i++)
        tokens[i] = i >= period && !one_in(d, 8) ? tokens[i - period] : roll(d, 4);
}

/* Changes one request, and the slot that mirrors it. */
static void change(dice *d, batch *in, pm_sampler *sampler, int32_t slot, bool restart)
{
    int32_t *tokens = in->tokens[slot], *length = &in->lengths[slot];
    if (restart) {
        *length = in->prompt_lengths[slot] = roll(d, 40);
        extend(d, tokens, 0, *length);
        START(sampler, slot, request.prompt = tokens, request.prompt_length = (size_t)*length);
    }
    const int32_t dropped = roll(d, *length - in->prompt_lengths[slot] + 1) / 3;
    MUST(pm_sampler_rollback(sampler, slot, (size_t)dropped, &error));
    *length -= dropped;
    const int32_t added = roll(d, PM_MIN(14, LENGTH - *length));
    extend(d, tokens, *length, *length + added);
    MUST(pm_sampler_append(sampler, slot, tokens + *length, (size_t)added, &error));
    *length += added;
}

static void expect_drafts(batch *got, const batch *want, const char *drafter, int round)
{
    if (memcmp(got->counts, want->counts, sizeof want->counts) != 0 ||
        memcmp(got->drafts, want->drafts, sizeof want->drafts) != 0)
        cr_assert_fail("the %s drafter differs in round %d", drafter, round);
    memset(got->drafts, 0xFF, sizeof got->drafts);
    memset(got->counts, 0xFF, sizeof got->counts);
}

Test(drafts, random_batches_follow_the_rule)
{
    FOR_EACH_BACKEND (backend) {
        dice d = {7};
        batch *in = SHARE_ZEROS(backend, batch, 1);
        pm_sampler *sampler = small_sampler(backend, config_of("key: 42"), 4, ROWS);
        int32_t drafted = 0, cut_by_budget = 0;
        for (int round = 0; round < (backend == PM_BACKEND_CUDA ? 200 : 2000); round++) {
            for (int32_t row = 0; row < ROWS; row++) {
                change(&d, in, sampler, row, round == 0 || one_in(&d, 20));
                in->requests[row] = one_in(&d, 8) ? -1 : (row + round) % ROWS;
                in->caps[row] = roll(&d, 12);
                in->remaining[row] = roll(&d, 20);
                in->prefill[row] = one_in(&d, 8) ? roll(&d, 6) : 0;
            }
            const pm_draft_args args = {
                .backend = backend,
                .rows = ROWS,
                .requests = in->requests,
                .history = {in->tokens, LENGTH, in->prompt_lengths, in->lengths, PM_INT32, 0},
                .max_ngram = 1 + roll(&d, 14),
                .max_draft = MAX_DRAFT,
                .budget = one_in(&d, 2) ? roll(&d, 25) : 0,
                .caps = in->caps,
                .remaining = in->remaining,
                .prefill = in->prefill,
                .drafts = in->drafts,
                .counts = in->counts,
            };
            batch want = *in, unlimited = *in;
            plain_drafts(&want, args.max_ngram, args.budget);
            plain_drafts(&unlimited, args.max_ngram, 0);
            drafted += want.counts[ROWS - 1] > 0;
            cut_by_budget += want.counts[ROWS - 1] < unlimited.counts[ROWS - 1];

            run_draft(args);
            expect_drafts(in, &want, "stateless", round);
            run_sampler_draft(sampler, args);
            expect_drafts(in, &want, "indexed", round);
        }
        cr_assert(drafted > 20 && cut_by_budget > 10);
    }
}

Test(drafts, a_slot_s_limits_shorten_its_draft)
{
    static const int32_t prompt[] = {0, 1, 2, 3, 3, 3, 3, 3};
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(backend, config_of("key: 42"), 4, 5);
        const int32_t max_tokens[] = {0, 4, 1};
        for (int32_t slot = 0; slot < 3; slot++) {
            START(sampler, slot, request.prompt = prompt, request.prompt_length = 8,
                  request.max_tokens = max_tokens[slot]);
            MUST(pm_sampler_append(sampler, slot, prompt, 1, &error));
        }
        int32_t *counts = SHARE_ZEROS(backend, int32_t, 5),
                *statuses = SHARE_ZEROS(backend, int32_t, 5);
        int64_t *drafts = SHARE_ZEROS(backend, int64_t, 5 * 4);
        run_sampler_draft(sampler,
                          (pm_draft_args){.rows = 5,
                                          .requests = SHARE(backend, int32_t, 0, 1, 2, 3, 0),
                                          .max_ngram = 3,
                                          .max_draft = 4,
                                          .token_type = PM_INT64,
                                          .drafts = drafts,
                                          .counts = counts,
                                          .statuses = statuses});
        cr_assert_arr_eq(counts, ((int32_t[]){4, 2, 0, 0, 0}), 5 * sizeof *counts);
        cr_assert_arr_eq(drafts, ((int64_t[]){1, 2, 3, 3, 1, 2, 0, 0}), 8 * sizeof *drafts);
        cr_assert(statuses[2] == PM_ROW_OK && statuses[3] == PM_ROW_NOT_STARTED &&
                  statuses[4] == PM_ROW_DUPLICATE_SLOT);
    }
}
