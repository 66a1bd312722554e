/* A sampler on the GPU beside one on the CPU, through the same random calls. */
#include "checks.h"
#include "inputs.h"

#include <stdlib.h>

enum { CPU, GPU, SIDES };

/* What the random calls have reached, to show that they are worth something. */
typedef struct coverage {
    unsigned statuses; /* a bit for each pm_row_status */
    bool accepted_draft, repeat;
} coverage;

/*
 * For PENALTIES, requests use every id and no filter, rows are nearly flat, and probabilities are
 * returned. So any token that is counted wrongly changes an output. WIDE_ROWS are too wide for one
 * block to weigh.
 */
typedef enum subject { EVERYTHING, PENALTIES, WIDE_ROWS } subject;

typedef struct pair {
    trial *trial;
    pm_sampler_options options;
    pm_sampler *samplers[SIDES];
    cudaStream_t stream;
    int32_t alphabet; /* prompts, drafts and the likeliest logits keep to the ids below this */
    subject focus;
    coverage *reached;
} pair;

static pair open_pair(trial *t, subject focus, int32_t max_length, coverage *reached)
{
    pair p = {.trial = t, .options = PM_SAMPLER_OPTIONS_INIT, .focus = focus, .reached = reached};
    p.options.num_valid_tokens =
        focus == PENALTIES ? random_between(t, 90, 400) : random_small_vocab(t) / 8 + 1;
    p.options.num_valid_tokens += focus == WIDE_ROWS ? 4096 : 0;
    p.options.vocab_size = p.options.num_valid_tokens + (one_in(t, 3) ? 3 : 0);
    p.options.max_batch = random_between(t, 2, 5);
    p.options.max_length = max_length;
    p.options.max_draft =
        one_in(t, 12) && focus != WIDE_ROWS ? PM_MAX_DRAFT : random_between(t, 1, 5);
    const int32_t alphabet = random_between(t, 2, 4);
    p.alphabet = focus == PENALTIES ? p.options.num_valid_tokens
                                    : PM_MIN(alphabet, p.options.num_valid_tokens);
    pm_config *config = random_config(t);
    for (int side = 0; side < SIDES; side++) {
        p.options.backend = side == GPU ? PM_BACKEND_CUDA : PM_BACKEND_SCALAR;
        require(t, pm_sampler_create(config, &p.options, &p.samplers[side], &t->error));
    }
    pm_config_destroy(config);
    p.stream = make_stream(t);
    pm_sampler_set_stream(p.samplers[GPU], p.stream);
    return p;
}

static void compare_slot(const pair *p, int32_t slot)
{
    trial *t = p->trial;
    const size_t capacity = (size_t)p->options.max_length;
    pm_counts counts[SIDES] = {PM_COUNTS_INIT, PM_COUNTS_INIT};
    int32_t *tokens = require_memory(SIDES * capacity * sizeof *tokens);
    size_t lengths[SIDES] = {0};
    for (size_t side = 0; side < SIDES; side++)
        if (pm_sampler_counts(p->samplers[side], slot, &counts[side], NULL) == PM_OK)
            require(t, pm_sampler_history(p->samplers[side], slot, tokens + side * capacity,
                                          capacity, &lengths[side], &t->error));
    expect(t, memcmp(&counts[CPU], &counts[GPU], sizeof *counts) == 0,
           "the counts of slot %d differ", slot);
    expect(t,
           lengths[CPU] == lengths[GPU] &&
               memcmp(tokens, tokens + capacity, lengths[CPU] * sizeof *tokens) == 0,
           "the histories of slot %d differ", slot);
    p->reached->repeat |= counts[GPU].repeated > 0;
    free(tokens);
}

static void close_pair(pair *p)
{
    for (int32_t slot = 0; slot < p->options.max_batch; slot++)
        compare_slot(p, slot);
    pm_sampler_destroy(p->samplers[CPU]);
    pm_sampler_destroy(p->samplers[GPU]);
    require_cuda(p->trial, cudaStreamDestroy(p->stream));
}

/* What the GPU's call could not report at once, its check must. */
static void compare_results(const pair *p, const char *call, pm_status cpu, pm_status gpu)
{
    if (gpu == PM_OK)
        gpu = pm_sampler_check(p->samplers[GPU], &p->trial->error);
    if (gpu == PM_ERR_DEVICE)
        require(p->trial, gpu);
    expect(p->trial, cpu == gpu, "%s gave \"%s\" on the CPU and \"%s\" on the GPU", call,
           pm_status_string(cpu), pm_status_string(gpu));
}

/* ---- Editing slots ---- */

typedef enum edit { START, UPDATE, APPEND, FORK, ROLLBACK, RELEASE } edit;

static pm_sampling_params random_penalties(trial *t)
{
    pm_sampling_params settings = pm_neutral_sampling();
    settings.repetition_penalty = one_in(t, 4) ? 1.0f : 1.3f;
    settings.frequency_penalty = one_in(t, 2) ? 0.0f : 0.1f;
    settings.presence_penalty = one_in(t, 4) ? 0.3f : 0.0f;
    return settings;
}

static pm_request random_request(const pair *p, const int32_t *tokens, size_t count)
{
    trial *t = p->trial;
    const pm_sampling_params settings = p->focus == PENALTIES
                                            ? random_penalties(t)
                                            : random_settings(t, p->options.num_valid_tokens);
    pm_request request = PM_REQUEST_INIT;
    request.temperature = settings.temperature;
    request.top_k = settings.top_k;
    request.top_p = settings.top_p;
    request.min_p = settings.min_p;
    request.repetition_penalty = settings.repetition_penalty;
    request.frequency_penalty = settings.frequency_penalty;
    request.presence_penalty = settings.presence_penalty;
    request.watermark = !one_in(t, 8);
    request.max_tokens = one_in(t, 5) ? random_between(t, 1, 12) : 0;
    request.prompt = request.stop_tokens = tokens;
    request.prompt_length = count;
    request.num_stop_tokens = count > 0 && one_in(t, 5);
    return request;
}

static void edit_slot(const pair *p, edit kind, int32_t slot)
{
    static const char *const names[] = {"start", "update", "append", "fork", "rollback", "release"};
    trial *t = p->trial;
    const int32_t many =
        p->focus == PENALTIES ? 3 * PM_MAX_DRAFT / 2 : p->options.max_length * 2 / 3;
    const int32_t most = one_in(t, 3) ? many : 3;
    const size_t count = (size_t)random_between(t, 0, most);
    int32_t *tokens = require_memory(count * sizeof *tokens);
    for (size_t i = 0; i < count; i++)
        tokens[i] = random_between(t, 0, p->alphabet - 1);
    const uint64_t seed = random_bits(t);
    const int32_t target = random_between(t, 0, p->options.max_batch - 1);
    pm_request request = random_request(p, tokens, count);
    request.seed = &seed;

    pm_status results[SIDES];
    for (int side = 0; side < SIDES; side++) {
        pm_sampler *sampler = p->samplers[side];
        pm_error *error = &t->error;
        switch (kind) {
        case START: results[side] = pm_sampler_start(sampler, slot, &request, error); break;
        case UPDATE: results[side] = pm_sampler_update(sampler, slot, &request, error); break;
        case APPEND: results[side] = pm_sampler_append(sampler, slot, tokens, count, error); break;
        case FORK: results[side] = pm_sampler_fork(sampler, slot, target, &seed, error); break;
        case ROLLBACK: results[side] = pm_sampler_rollback(sampler, slot, count, error); break;
        default: results[side] = pm_sampler_release(sampler, slot, error); break;
        }
    }
    free(tokens);
    compare_results(p, names[kind], results[CPU], results[GPU]);
    compare_slot(p, kind == FORK ? target : slot);
}

static void edit_any_slot(const pair *p)
{
    static const edit edits[] = {START,  START, START,    UPDATE,   APPEND,
                                 APPEND, FORK,  ROLLBACK, ROLLBACK, RELEASE};
    const edit kind = RANDOM_CHOICE(p->trial, edits);
    edit_slot(p, kind, random_between(p->trial, 0, p->options.max_batch - 1));
}

static void start_slots(const pair *p)
{
    for (int32_t slot = 0; slot < p->options.max_batch; slot++)
        edit_slot(p, START, slot);
}

/* ---- Steps ---- */

/* A step's arrays. Its inputs are kept writable here. */
typedef struct step {
    pm_step_args args;
    int32_t *slots, *draft_counts;
    void *logits, *drafts;
} step;

static step make_step(const pair *p, mirror *m, int32_t max_draft)
{
    trial *t = p->trial;
    step s = {.args = PM_STEP_ARGS_INIT};
    pm_step_args *args = &s.args;
    args->rows = random_between(t, p->options.max_batch - 1, p->options.max_batch);
    args->max_draft = max_draft;
    args->logit_type = one_in(t, 2) ? PM_FLOAT32 : random_between(t, PM_FLOAT32, PM_PROBABILITIES);
    args->token_type = random_between(t, PM_INT32, PM_INT64);
    args->position_stride = p->options.vocab_size + one_in(t, 3);
    args->row_stride = (max_draft + 1) * args->position_stride + one_in(t, 3);

    const size_t rows = (size_t)args->rows, id_size = pm_int_size(args->token_type);
    const int32_t draws = args->rows * (max_draft + 1);
    args->logits = s.logits =
        mirror_add(m, "logits", rows * (size_t)args->row_stride, pm_logit_size(args->logit_type));
    args->slots = s.slots = maybe_integers(m, "slots", args->rows, 4, 0, 0);
    if (max_draft > 0) {
        args->drafts = s.drafts = mirror_add(m, "drafts", rows * (size_t)max_draft, id_size);
        args->draft_counts = s.draft_counts =
            maybe_integers(m, "draft_counts", args->rows, 4, 0, 0);
    }
    args->tokens = mirror_add(m, "tokens", (size_t)draws, id_size);
    args->counts = mirror_add(m, "counts", rows, 4);
    if (p->focus != EVERYTHING || one_in(t, 2))
        args->probabilities = mirror_add(m, "probabilities", (size_t)draws, sizeof(float));
    args->finished = maybe_integers(m, "finished", args->rows, 1, 2, 2);
    args->statuses = mirror_add(m, "statuses", rows, 4);
    return s;
}

/* Each position favours one token, which is also its draft, so that drafts are often right. */
static void fill_row(const pair *p, const step *s, int32_t row, float *logits)
{
    trial *t = p->trial;
    const pm_step_args *args = &s->args;
    for (int32_t i = 0; i <= args->max_draft; i++) {
        const int32_t favourite = random_between(t, 0, p->alphabet - 1);
        if (p->focus == PENALTIES)
            zipf_logits(t, logits, p->options.vocab_size, 0.3f);
        else
            random_logits(t, logits, p->options.vocab_size);
        if (!one_in(t, 10))
            logits[favourite] = 6.0f + 5.0f * random_unit(t);
        encode_logits(logits, p->options.vocab_size, args->logit_type, s->logits,
                      row * args->row_stride + i * args->position_stride);
        if (i < args->max_draft)
            pm_int_put(s->drafts, args->token_type, row * args->max_draft + i, favourite);
    }
    if (s->drafts && one_in(t, 20))
        pm_int_put(s->drafts, args->token_type, row * args->max_draft,
                   one_in(t, 2) ? -1 : p->options.num_valid_tokens);
    if (s->draft_counts) {
        const int32_t reach = one_in(t, 10);
        s->draft_counts[row] = random_between(t, -reach, args->max_draft + reach);
    }
}

static void fill_step(const pair *p, const step *s)
{
    trial *t = p->trial;
    const int32_t slots = p->options.max_batch, turn = random_between(t, 0, slots - 1);
    float *logits = require_memory((size_t)p->options.vocab_size * sizeof *logits);
    for (int32_t row = 0; row < s->args.rows; row++) {
        fill_row(p, s, row, logits);
        if (s->slots)
            s->slots[row] = one_in(t, 6) ? random_between(t, -1, slots) : (row + turn) % slots;
    }
    free(logits);
}

static pm_status step_on(const pair *p, int side, const mirror *m, pm_step_args args)
{
    if (side == GPU)
        mirror_redirect(m, &args, sizeof args);
    const pm_status status = (args.max_draft ? pm_sampler_verify : pm_sampler_step)(
        p->samplers[side], &args, &p->trial->error);
    require(p->trial, status == PM_ERR_ROW ? PM_OK : status);
    for (int32_t row = 0; row < args.rows && side == CPU; row++) {
        p->reached->statuses |= 1u << args.statuses[row];
        p->reached->accepted_draft |= args.counts[row] > 2;
    }
    return status;
}

static pm_status draft_on(const pair *p, int side, const mirror *m, pm_draft_args args)
{
    if (side == GPU)
        mirror_redirect(m, &args, sizeof args);
    const pm_status status = pm_sampler_draft(p->samplers[side], &args, &p->trial->error);
    require(p->trial, status == PM_ERR_ROW ? PM_OK : status);
    return status;
}

static void try_step(const pair *p, int32_t max_draft)
{
    mirror m = {.trial = p->trial};
    const step s = make_step(p, &m, max_draft);
    fill_step(p, &s);
    mirror_upload(&m);
    const pm_status expected = step_on(p, CPU, &m, s.args);
    compare_results(p, "a step", expected, step_on(p, GPU, &m, s.args));
    mirror_compare(&m);
    mirror_free(&m);
}

static void try_draft(const pair *p)
{
    mirror m = {.trial = p->trial};
    pm_draft_args args = random_draft_args(&m, p->options.max_batch, p->options.max_draft);
    if (one_in(p->trial, 2))
        args.requests = random_requests(&m, args.rows, args.rows);
    mirror_upload(&m);
    const pm_status expected = draft_on(p, CPU, &m, args);
    compare_results(p, "a draft", expected, draft_on(p, GPU, &m, args));
    mirror_compare(&m);
    mirror_free(&m);
}

/* ---- The checks ---- */

static bool is_complete(const coverage *reached)
{
    enum { EVERY_STATUS = (2 << PM_ROW_FINISHED) - 1 };
    return reached->statuses == EVERY_STATUS && reached->accepted_draft && reached->repeat;
}

/* The cases are random, so it goes on past its effort until they have reached everything. */
void check_sampler(trial *t)
{
    enum { CALLS = 40, SPARE_CASES = 40 };
    coverage reached = {0};
    while (next_case(t, 2 + 4 * t->effort + (is_complete(&reached) ? 0 : SPARE_CASES))) {
        pair p =
            open_pair(t, EVERYTHING, t->cases % 6 == 0 ? 3000 : random_between(t, 8, 60), &reached);
        start_slots(&p);
        for (int i = 0; i < CALLS && !t->failure[0]; i++) {
            switch (random_between(t, 0, 6)) {
            case 0: try_draft(&p); break;
            case 1:
            case 2: try_step(&p, 0); break;
            case 3:
            case 4: try_step(&p, random_between(t, 1, p.options.max_draft)); break;
            default: edit_any_slot(&p); break;
            }
        }
        close_pair(&p);
    }
    expect(t, is_complete(&reached),
           "the cases missed a row status, a run of right drafts or a repeat");
}

/* Slots live long here, and take in many ids, so that a kept tally runs out of room. */
void check_penalties(trial *t)
{
    enum { CALLS = 120 };
    static const edit edits[] = {APPEND, APPEND, APPEND, ROLLBACK, ROLLBACK, UPDATE};
    coverage reached = {0};
    while (next_case(t, 1 + t->effort / 2)) {
        pair p = open_pair(t, PENALTIES, 2000, &reached);
        start_slots(&p);
        for (int i = 0; i < CALLS && !t->failure[0]; i++) {
            const edit kind = RANDOM_CHOICE(t, edits);
            if (one_in(t, 8))
                edit_any_slot(&p);
            else
                edit_slot(&p, kind, random_between(t, 0, p.options.max_batch - 1));
            const bool verifies = t->cases % 2 && one_in(t, 3);
            try_step(&p, verifies ? random_between(t, 1, p.options.max_draft) : 0);
        }
        close_pair(&p);
    }
}

/* A step, or a draft that feeds a verification, is captured once. Slots change between replays. */
void check_graph_replay(trial *t)
{
    enum { REPLAYS = 16 };
    static const subject subjects[] = {EVERYTHING, PENALTIES, WIDE_ROWS, EVERYTHING, EVERYTHING};
    coverage reached = {0};
    while (next_case(t, 1 + t->effort)) {
        pair p = open_pair(t, subjects[(size_t)t->cases % PM_COUNT(subjects)], 200, &reached);
        mirror m = {.trial = t};
        const bool speculates = t->cases % 2 == 0;
        const step s = make_step(&p, &m, speculates ? p.options.max_draft : 0);
        pm_draft_args draft = random_draft_args(&m, s.args.rows, s.args.max_draft);
        pm_step_args args = s.args;
        draft.requests = args.slots;
        draft.token_type = args.token_type;
        draft.drafts = s.drafts;
        args.draft_counts = speculates ? draft.counts : NULL;

        begin_capture(t, p.stream);
        if (speculates)
            draft_on(&p, GPU, &m, draft);
        step_on(&p, GPU, &m, args);
        cudaGraphExec_t graph = end_capture(t, p.stream);

        start_slots(&p);
        for (int i = 0; i < REPLAYS && !t->failure[0]; i++) {
            fill_step(&p, &s);
            mirror_upload(&m);
            if (speculates)
                draft_on(&p, CPU, &m, draft);
            require_cuda(t, cudaGraphLaunch(graph, p.stream));
            compare_results(&p, "a replay", step_on(&p, CPU, &m, args), PM_OK);
            mirror_compare(&m);
            if (one_in(t, 3))
                edit_any_slot(&p);
        }
        require_cuda(t, cudaGraphExecDestroy(graph));
        mirror_free(&m);
        close_pair(&p);
    }
}

/* Two samplers run ahead on a stream each, with no wait until the end. */
void check_two_streams(trial *t)
{
    coverage reached = {0};
    while (next_case(t, 1 + t->effort / 4)) {
        const int steps = 10 + 2 * t->effort;
        pair pairs[2];
        mirror mirrors[2];
        step batches[2];
        for (int i = 0; i < 2; i++) {
            pairs[i] = open_pair(t, EVERYTHING, 4 * steps, &reached);
            mirrors[i] = (mirror){.trial = t};
            batches[i] = make_step(&pairs[i], &mirrors[i], 0);
            start_slots(&pairs[i]);
            fill_step(&pairs[i], &batches[i]);
            mirror_upload(&mirrors[i]);
        }
        for (int side = 0; side < SIDES; side++)
            for (int i = 0; i < 2 * steps; i++)
                step_on(&pairs[i % 2], side, &mirrors[i % 2], batches[i % 2].args);
        for (int i = 0; i < 2; i++) {
            mirror_compare(&mirrors[i]);
            mirror_free(&mirrors[i]);
            close_pair(&pairs[i]);
        }
    }
}
