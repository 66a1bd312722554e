/*
 * A sampler under a random stream of calls, against a model with no state but its tokens. The model
 * takes plain steps, one at a time, through the stateless scalar calls; so this also shows that
 * speculation changes no token.
 */
#include "harness.h"
#include "support/dice.h"

#include <math.h>

TestSuite(model, .fini = clean_up);

enum { SLOTS = 3, WIDTH = 6, LENGTH = 48, DRAFT = 4, POSITIONS = DRAFT + 1 };
enum kind { MARKED, REPEATED, UNMARKED, FORCED };

typedef struct world {
    dice d;
    pm_backend backend;
    const pm_config *config;
    pm_sampler *sampler;
    int mode; /* none, single_turn, all */
    int32_t context_width, max_history;
    double opening_nats;
    int32_t accepted_drafts, openings_ended_in_drafts, redone_tokens;
} world;

typedef struct model {
    pm_request request;
    uint64_t seed;
    int32_t stop_token;
    int32_t prompt_length, length;
    int32_t tokens[LENGTH];
    enum kind kinds[LENGTH];
    int32_t eighths[LENGTH];
    struct draw {
        bool stands; /* it was the last at its position, and what came before it is unchanged */
        int32_t token, eighths;
    } draws[LENGTH];
} model;

static bool is_in_opening(const world *w, const model *slot)
{
    int32_t gathered = 0;
    for (int32_t i = slot->prompt_length; i < slot->length; i++)
        gathered += slot->eighths[i];
    return gathered < 8 * w->opening_nats;
}

static void forget_later_draws(model *slot)
{
    for (int32_t i = slot->length + 1; i < LENGTH; i++)
        slot->draws[i].stands = false;
}

static void model_append(world *w, model *slot, int32_t token)
{
    const struct draw *draw = &slot->draws[slot->length];
    const bool is_redone = draw->stands && draw->token == token;
    if (slot->tokens[slot->length] != token)
        forget_later_draws(slot);
    w->redone_tokens += is_redone && is_in_opening(w, slot);
    slot->eighths[slot->length] = is_redone ? draw->eighths : 0;
    slot->tokens[slot->length] = token;
    slot->kinds[slot->length++] = FORCED;
}

static bool is_finished(const model *slot)
{
    const int32_t made = slot->length - slot->prompt_length;
    return (slot->request.max_tokens > 0 && made >= slot->request.max_tokens) ||
           (made > 0 && slot->kinds[slot->length - 1] != FORCED &&
            slot->tokens[slot->length - 1] == slot->stop_token);
}

static pm_row_status status_of(const model *slot)
{
    return is_finished(slot) ? PM_ROW_FINISHED : slot->length == LENGTH ? PM_ROW_FULL : PM_ROW_OK;
}

static void model_step(const world *w, model *slot, const float *logits, float *probability)
{
    const pm_request *request = &slot->request;
    const pm_history history = {slot->tokens,  LENGTH,   &slot->prompt_length,
                                &slot->length, PM_INT32, 0};
    uint8_t skip = 0;
    if (w->mode > 0)
        run_mask((pm_mask_args){.rows = 1,
                                .history = history,
                                .context_width = w->context_width,
                                .max_history = w->max_history,
                                .include_prompt = w->mode == 2,
                                .skip = &skip});
    enum kind kind = skip ? REPEATED : MARKED;
    if (!request->watermark || request->temperature == 0 || is_in_opening(w, slot) ||
        (w->mode == 2 && slot->length - slot->prompt_length < w->context_width))
        kind = UNMARKED;
    run_draw(w->config, (pm_draw_args){.backend = PM_BACKEND_SCALAR,
                                       .rows = 1,
                                       .logits = logits,
                                       .vocab_size = WIDTH,
                                       .history = history,
                                       .skip = &(uint8_t){kind != MARKED},
                                       .seeds = &slot->seed,
                                       .temperatures = &request->temperature,
                                       .top_ks = &request->top_k,
                                       .top_ps = &request->top_p,
                                       .min_ps = &request->min_p,
                                       .repetition_penalties = &request->repetition_penalty,
                                       .frequency_penalties = &request->frequency_penalty,
                                       .presence_penalties = &request->presence_penalty,
                                       .tokens = &slot->tokens[slot->length],
                                       .probabilities = probability});
    const int32_t eighths = slot->eighths[slot->length] = (int32_t)(-8 * log((double)*probability));
    slot->draws[slot->length] = (struct draw){true, slot->tokens[slot->length], eighths};
    forget_later_draws(slot);
    slot->kinds[slot->length++] = kind;
}

/* Gives the slot new settings, and returns the request that says so. */
static pm_request change_terms(dice *d, model *slot)
{
    pm_request *request = &slot->request;
    request->temperature = one_in(d, 12) ? 0 : 0.5f + roll_fraction(d);
    request->top_k = one_in(d, 3) ? 2 + roll(d, 3) : 0;
    request->top_p = one_in(d, 3) ? 0.8f : 1;
    request->min_p = one_in(d, 5) ? 0.2f : 0;
    request->repetition_penalty = one_in(d, 3) ? 1.3f : 1;
    request->frequency_penalty = one_in(d, 3) ? 0.2f : 0;
    request->presence_penalty = one_in(d, 3) ? -0.7f : 0;
    request->watermark = !one_in(d, 10);
    request->max_tokens = one_in(d, 4) ? 1 + roll(d, 30) : 0;

    pm_request call = *request;
    call.stop_tokens = &slot->stop_token;
    call.num_stop_tokens = slot->stop_token >= 0;
    return call;
}

static void restart(world *w, model *slot, int32_t index)
{
    dice *d = &w->d;
    *slot = (model){.request = PM_REQUEST_INIT, .seed = roll_bits(d)};
    slot->stop_token = one_in(d, 4) ? roll(d, WIDTH) : -1;
    slot->length = slot->prompt_length = roll(d, 12);
    for (int32_t i = 0; i < slot->length; i++)
        slot->tokens[i] = roll(d, 3);

    pm_request call = change_terms(d, slot);
    call.seed = &slot->seed;
    call.prompt = slot->tokens;
    call.prompt_length = (size_t)slot->length;
    MUST(pm_sampler_start(w->sampler, index, &call, &error));
}

/* Fills one row's logits and drafts, which are right, wrong or random, and steps the model. */
static int32_t prepare_row(world *w, model *slot, float *logits, int32_t *drafts,
                           int32_t num_drafts, float *probabilities)
{
    int32_t count = 0;
    bool agreed = true, was_in_opening = false;
    for (int32_t offset = 0; offset <= num_drafts; offset++, logits += WIDTH) {
        for (int32_t token = 0; token < WIDTH; token++)
            logits[token] = 2 * roll_fraction(&w->d) - (float)token;
        int32_t draft = roll(&w->d, WIDTH);
        if (agreed && status_of(slot) == PM_ROW_OK) {
            w->openings_ended_in_drafts += was_in_opening && !is_in_opening(w, slot);
            was_in_opening = is_in_opening(w, slot);
            model_step(w, slot, logits, &probabilities[count++]);
            const int32_t token = slot->tokens[slot->length - 1];
            draft = one_in(&w->d, 4) ? draft : token;
            agreed = draft == token;
        } else if (one_in(&w->d, 2)) {
            for (int32_t token = 0; token < WIDTH; token++)
                logits[token] = NAN; /* a position that is never reached cannot fail the row */
        }
        if (offset < num_drafts)
            drafts[offset] = draft;
    }
    return count;
}

typedef struct buffers {
    float logits[SLOTS * POSITIONS * WIDTH], probabilities[SLOTS * POSITIONS];
    int32_t slots[SLOTS], drafts[SLOTS * DRAFT], draft_counts[SLOTS];
    int32_t tokens[SLOTS * POSITIONS], counts[SLOTS], statuses[SLOTS];
    uint8_t finished[SLOTS];
} buffers;

static void step_all(world *w, model *slots, buffers *io)
{
    const int32_t max_draft = one_in(&w->d, 2) ? 0 : 1 + roll(&w->d, DRAFT),
                  positions = max_draft + 1;
    const int32_t turn = roll(&w->d, SLOTS);
    buffers want = {0};
    for (int32_t row = 0; row < SLOTS; row++) {
        model *slot = &slots[io->slots[row] = (row + turn) % SLOTS];
        io->draft_counts[row] = roll(&w->d, positions);
        want.statuses[row] = status_of(slot);
        const int32_t count = want.counts[row] =
            prepare_row(w, slot, io->logits + row * positions * WIDTH, io->drafts + row * max_draft,
                        io->draft_counts[row], want.probabilities + row * positions);
        memcpy(want.tokens + row * positions, slot->tokens + slot->length - count,
               (size_t)count * sizeof(int32_t));
        want.finished[row] = is_finished(slot);
        w->accepted_drafts += count > 1 ? count - 1 : 0;
    }
    /* Without probabilities, a back end settles an opening from bounds. */
    float *probabilities = one_in(&w->d, 2) ? io->probabilities : NULL;
    run_sampler_step(w->sampler, (pm_step_args){.rows = SLOTS,
                                                .slots = io->slots,
                                                .logits = io->logits,
                                                .max_draft = max_draft,
                                                .drafts = io->drafts,
                                                .draft_counts = io->draft_counts,
                                                .tokens = io->tokens,
                                                .counts = io->counts,
                                                .probabilities = probabilities,
                                                .finished = io->finished,
                                                .statuses = io->statuses});
    const size_t outputs = SLOTS * (size_t)positions;
    if (memcmp(io->statuses, want.statuses, sizeof want.statuses) != 0 ||
        memcmp(io->counts, want.counts, sizeof want.counts) != 0 ||
        memcmp(io->finished, want.finished, sizeof want.finished) != 0 ||
        memcmp(io->tokens, want.tokens, outputs * sizeof(int32_t)) != 0)
        cr_assert_fail("%s: a step differs from the model's", pm_backend_name(w->backend));
    for (size_t i = 0; probabilities && i < outputs; i++)
        if (io->probabilities[i] != want.probabilities[i])
            cr_assert_fail("%s: a probability differs", pm_backend_name(w->backend));
}

static void change_one(world *w, model *slots)
{
    const int32_t index = roll(&w->d, SLOTS), other = (index + 1) % SLOTS;
    model *slot = &slots[index];
    switch (roll(&w->d, 8)) {
    case 0: restart(w, slot, index); break;
    case 1:
        slots[other] = *slot;
        slots[other].seed = roll_bits(&w->d);
        MUST(pm_sampler_fork(w->sampler, index, other, &slots[other].seed, &error));
        break;
    case 2: {
        const pm_request call = change_terms(&w->d, slot);
        MUST(pm_sampler_update(w->sampler, index, &call, &error));
        break;
    }
    case 3:
    case 4: { /* some tokens are taken back, and mostly appended again */
        const int32_t count = roll(&w->d, slot->length - slot->prompt_length + 1);
        const int32_t first = slot->length -= count;
        MUST(pm_sampler_rollback(w->sampler, index, (size_t)count, &error));
        while (slot->length < LENGTH && !one_in(&w->d, 6))
            model_append(w, slot, one_in(&w->d, 5) ? roll(&w->d, 3) : slot->tokens[slot->length]);
        MUST(pm_sampler_append(w->sampler, index, slot->tokens + first,
                               (size_t)(slot->length - first), &error));
        break;
    }
    default: {
        const int32_t count = roll(&w->d, slot->length - slot->prompt_length + 1) / 2;
        slot->length -= count;
        MUST(pm_sampler_rollback(w->sampler, index, (size_t)count, &error));
    }
    }
}

static void compare_slot(const world *w, const model *slot, int32_t index, int32_t totals[4])
{
    int32_t want[4] = {0};
    for (int32_t i = slot->prompt_length; i < slot->length; i++) {
        want[slot->kinds[i]]++;
        totals[slot->kinds[i]]++;
    }
    const pm_counts got = counts_of(w->sampler, index);
    const int32_t made = slot->length - slot->prompt_length;
    cr_assert(got.marked == want[MARKED] && got.repeated == want[REPEATED] &&
              got.unmarked == want[UNMARKED] && got.forced == want[FORCED] && got.length == made &&
              got.prompt_length == slot->prompt_length && got.finished == is_finished(slot));
    cr_assert_arr_eq(output_of(w->sampler, index, made), slot->tokens + slot->prompt_length,
                     (size_t)made * sizeof(int32_t));
}

TEST_EACH_VERSION(model, any_stream_of_calls_gives_the_tokens_of_plain_steps)
{
    static const char *const modes[] = {"none", "single_turn", "all"};
    static const int32_t windows[] = {1, 3, 10, 8192};
    static const double openings[] = {0, 1.3, 5, 5, 12};
    FOR_EACH_BACKEND (backend) {
        int32_t totals[4] = {0}, accepted_drafts = 0, ended_in_drafts = 0, redone_tokens = 0;
        for (int seed = 0; seed < (backend == PM_BACKEND_CUDA ? 20 : 90); seed++) {
            world w = {.d = {(uint64_t)seed}, .backend = backend, .mode = seed % 3};
            w.context_width = 1 + roll(&w.d, 5);
            w.max_history = ROLL_ONE_OF(&w.d, windows);
            w.opening_nats = openings[seed % 5];
            const bool is_dual = version == PM_PRF_V1 && seed % 2 == 0;
            w.config = config_of(
                "{%s, algorithm: %s, alpha: 0.4, context_width: %d, opening_nats: %g, "
                "deduplicate_contexts: %s, deduplicate_contexts_max_history: %d}",
                key_settings(version, (uint64_t)seed), is_dual ? "dual_key_gumbel" : "gumbel",
                w.context_width, w.opening_nats, modes[w.mode], w.max_history);
            w.sampler = sampler_of(w.config, (pm_sampler_options){.backend = backend,
                                                                  .vocab_size = WIDTH,
                                                                  .max_batch = SLOTS,
                                                                  .max_length = LENGTH,
                                                                  .threads = 1 + seed / 6 % 3});
            buffers *io = SHARE_ZEROS(backend, buffers, 1);
            model slots[SLOTS];
            for (int32_t i = 0; i < SLOTS; i++)
                restart(&w, &slots[i], i);
            for (int call = 1; call <= 150; call++) {
                if (one_in(&w.d, 3))
                    change_one(&w, slots);
                else
                    step_all(&w, slots, io);
                if (call % 10 == 0)
                    compare_slot(&w, &slots[call % SLOTS], call % SLOTS, totals);
            }
            accepted_drafts += w.accepted_drafts;
            ended_in_drafts += w.openings_ended_in_drafts;
            redone_tokens += w.redone_tokens;
            clean_up();
        }
        cr_assert(totals[MARKED] && totals[REPEATED] && totals[UNMARKED] && totals[FORCED]);
        cr_assert(accepted_drafts > 100 && ended_in_drafts > 20 && redone_tokens > 100);
    }
}
