/* Groups, held to a plain count over each text's own token scores. */
#include "base/siphash.h"
#include "prf/context.h"
#include "texts.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

enum { KEY = 42, TEXTS = 12, LENGTH = 90 };

TestSuite(groups, .init = scratch_enter, .fini = scratch_leave);

typedef struct pool {
    pm_detector *detector;
    pm_group_set *set;
    pm_group *group;
} pool;

static pool pool_within(const char *yaml, size_t max_memory)
{
    pool made = {.detector = detector_from(config_from("%s", yaml))};
    const pm_group_set_options options = {sizeof options, max_memory};
    MUST(pm_group_set_create(made.detector, &options, &made.set, &error));
    MUST(pm_group_set_find(made.set, NULL, 0, &made.group, &error));
    return made;
}

static pool pool_from(const char *yaml)
{
    return pool_within(yaml, 0);
}

static void release(pool done)
{
    pm_detector_destroy(done.detector);
    pm_group_set_destroy(done.set);
}

/* `repaired` may be NULL. */
static pm_group_evidence evidence_of(pool to, const int32_t *given, const int32_t *repaired,
                                     size_t count)
{
    const pm_sequence forms[] = {{given, count, NULL}, {repaired, count, NULL}};
    pm_group_evidence evidence;
    MUST(pm_group_set_examine(to.set, to.detector, forms, repaired ? &forms[1] : NULL, 1, &evidence,
                              &error));
    return evidence;
}

static void add(pool to, const int32_t *given, const int32_t *repaired, size_t count)
{
    MUST(pm_group_add(to.group, evidence_of(to, given, repaired, count), &error));
}

static pm_score score_of(pool all)
{
    pm_score score = PM_SCORE_INIT;
    MUST(pm_group_score(all.group, &score, &error));
    return score;
}

static bool same_figures(pm_score a, pm_score b)
{
    return a.log10_p == b.log10_p && a.score == b.score && a.verdict == b.verdict &&
           a.num_scored_tokens == b.num_scored_tokens && a.profile == b.profile &&
           a.repaired == b.repaired;
}

static int32_t texts[TEXTS][LENGTH];

/* Few ids, so that texts share contexts, and go on from them in different ways. */
static void fill_texts(void)
{
    dice seed = {1};
    for (size_t text = 0; text < TEXTS; text++)
        for (size_t i = 0; i < LENGTH; i++)
            texts[text][i] = roll(&seed, 9);
}

static bool is_counted_earlier(double scores[TEXTS][LENGTH], size_t text, size_t position,
                               int32_t width)
{
    int32_t context[PM_MAX_CONTEXT_WIDTH], other[PM_MAX_CONTEXT_WIDTH];
    pm_context_at(texts[text], (int64_t)position, width, context);
    for (size_t at = 0; at < text * LENGTH + position; at++) {
        pm_context_at(texts[at / LENGTH], (int64_t)(at % LENGTH), width, other);
        if (!isnan(scores[at / LENGTH][at % LENGTH]) &&
            memcmp(context, other, (size_t)width * sizeof *other) == 0)
            return true;
    }
    return false;
}

static void expect_plain_count(const char *yaml, int32_t width)
{
    const pool all = pool_from(yaml);
    double scores[TEXTS][LENGTH], total = 0;
    size_t counted = 0, repeats = 0;
    for (size_t text = 0; text < TEXTS; text++) {
        add(all, texts[text], NULL, LENGTH);
        MUST(pm_detector_token_scores(all.detector, 0, texts[text], LENGTH, scores[text], &error));
        for (size_t i = 0; i < LENGTH; i++) {
            if (isnan(scores[text][i]))
                continue;
            const bool is_repeat = is_counted_earlier(scores, text, i, width);
            repeats += is_repeat;
            counted += !is_repeat;
            total += is_repeat ? 0 : scores[text][i];
        }
    }
    const pm_score score = score_of(all);
    cr_expect_gt(repeats, 10, "%s", yaml);
    cr_expect_eq(score.num_scored_tokens, counted, "%s", yaml);
    cr_expect_float_eq(score.score, total, 1e-9, "%s", yaml);
    cr_expect(score.num_tokens == sizeof texts / sizeof **texts, "%s", yaml);
    release(all);
}

Test(groups, a_context_counts_where_it_first_occurs)
{
    fill_texts();
    expect_plain_count("{key: 42, context_width: 1}", 1);
    expect_plain_count("{key: 42, context_width: 3, algorithm: dual_key_gumbel}", 3);
    expect_plain_count("{key: 42, context_width: 3, deduplicate_scores: false}", 3);
    set_secret();
    expect_plain_count(VERSION2, 4);
}

Test(groups, an_excluded_token_leaves_its_context_to_a_later_text)
{
    fill_texts();
    pm_config *config = config_from("{key: 42, context_width: 2}");
    pm_calibrator *calibrator;
    pm_calibration report = PM_CALIBRATION_INIT;
    MUST(pm_calibrator_create(config, NULL, &calibrator, &error));
    for (size_t i = 0; i < 5; i++)
        MUST(pm_calibrator_add(calibrator, texts[0], LENGTH, &error));
    MUST(pm_calibrator_finish(calibrator, "learned", &report, &error));
    pm_calibrator_destroy(calibrator);
    pm_config_destroy(config);
    expect_plain_count("{key: 42, context_width: 2, exclusions: learned}", 2);
}

#define RING "key: 42\nprofiles: [{name: a, context_width: 2}, {name: b}, {name: c, key: 7}]\n"

Test(groups, one_text_and_its_copies_give_its_own_result)
{
    for (uint64_t trial = 0; trial < 20; trial++) {
        dice seed = {trial};
        int32_t given[LENGTH], repaired[LENGTH];
        fill_prose(&seed, given, LENGTH);
        memcpy(repaired, given, sizeof given);
        mark(&seed, KEY, repaired, 60, LENGTH, 2);
        given[0] = given[LENGTH - 1] = 5;
        const pm_sequence forms[] = {{given, LENGTH, NULL}, {repaired, LENGTH, NULL}};
        const bool repairs = trial % 2;

        const pool all = pool_from(RING "strip_token_ids: [5]");
        pm_score alone = PM_SCORE_INIT;
        MUST(pm_detector_examine_both(all.detector, forms, repairs ? &forms[1] : NULL, 1, 0, &alone,
                                      &error));
        for (size_t copies = 1; copies < 4; copies++) {
            add(all, given, repairs ? repaired : NULL, LENGTH);
            cr_assert(same_figures(score_of(all), alone));
            cr_assert_eq(score_of(all).num_tokens, copies * alone.num_tokens);
            cr_assert_eq(pm_group_num_texts(all.group), copies);
        }
        release(all);
    }
}

Test(groups, a_ring_tries_the_whole_group_in_each_form)
{
    dice seed = {3};
    const pool both = pool_from(RING), mended = pool_from("key: 42");
    for (size_t text = 0; text < TEXTS; text++) {
        int32_t marked[LENGTH], damaged[LENGTH];
        fill_prose(&seed, marked, LENGTH);
        mark(&seed, KEY, marked, 70, LENGTH, 3);
        for (size_t i = 0; i < LENGTH; i++)
            damaged[i] = marked[i] + (i > 70 && i % 3 == 0);
        const bool is_damaged = text % 3 == 1;
        add(both, is_damaged ? damaged : marked, is_damaged ? marked : NULL, LENGTH);
        add(mended, marked, NULL, LENGTH);
    }
    const pm_score best = score_of(both), plain = score_of(mended);
    cr_assert(best.is_watermarked && best.repaired && strcmp(best.profile_name, "b") == 0);
    cr_assert(best.score == plain.score && best.num_scored_tokens == plain.num_scored_tokens);
    cr_assert_float_eq(best.log10_p, plain.log10_p + log10(6), 1e-12);

    pm_score own = PM_SCORE_INIT;
    for (size_t profile = 0; profile < 3; profile++) {
        MUST(pm_group_score_profile(both.group, profile, &own, &error));
        cr_assert(own.profile == profile);
        cr_assert(profile == 1 ? same_figures(own, best) : !own.is_watermarked);
    }
    MUST_REFUSE(pm_group_score_profile(both.group, 3, &own, &error), PM_ERR_ARGUMENT, "profile 3");
    release(both);
    release(mended);
}

Test(groups, an_empty_group_is_too_short)
{
    const pool all = pool_from(RING);
    cr_assert(score_of(all).verdict == PM_TOO_SHORT && score_of(all).p_value == 1);
    add(all, NULL, NULL, 0);
    cr_assert(score_of(all).p_value == 1 && pm_group_num_texts(all.group) == 1);
    release(all);
}

Test(groups, a_set_keeps_groups_apart_and_in_order)
{
    enum { GROUPS = 1000 };
    fill_texts();
    pool all = pool_from("key: 42");
    const pm_group *unnamed = all.group;
    for (uint32_t i = 0; i < 3 * GROUPS; i++) {
        const uint32_t name = i % GROUPS;
        MUST(pm_group_set_find(all.set, (const char *)&name, sizeof name, &all.group, &error));
        add(all, texts[name % TEXTS], NULL, LENGTH);
    }
    const pm_group *group = pm_group_set_next(all.set, NULL);
    cr_assert(group == unnamed && pm_group_num_texts(group) == 0);
    for (uint32_t name = 0; name < GROUPS; name++) {
        group = pm_group_set_next(all.set, group);
        size_t size;
        cr_assert(memcmp(pm_group_name(group, &size), &name, sizeof name) == 0 && size == 4);
        pm_score score = PM_SCORE_INIT;
        MUST(pm_group_score(group, &score, &error));
        cr_assert(same_figures(score, examine(all.detector, texts[name % TEXTS], LENGTH, NULL, 0)));
        cr_assert_eq(pm_group_num_texts(group), 3);
    }
    cr_assert_null(pm_group_set_next(all.set, group));
    release(all);
}

Test(groups, past_the_limit_a_text_is_refused_whole)
{
    enum { LIMIT = 200000 };
    dice seed = {5};
    const pool all = pool_within(RING, LIMIT);
    pm_error error;
    pm_status status = PM_OK;
    pm_score before;
    size_t added = 0;
    for (; status == PM_OK && added < LIMIT; added += status == PM_OK) {
        fill_unmarked(&seed, texts[0], LENGTH);
        before = score_of(all);
        status = pm_group_add(all.group, evidence_of(all, texts[0], NULL, LENGTH), &error);
    }
    cr_assert(status == PM_ERR_LIMIT && strstr(error.message, "limit of 200000 bytes"));
    cr_assert(same_figures(score_of(all), before) && pm_group_num_texts(all.group) == added);
    const size_t bytes_per_context = LIMIT / (3 * before.num_scored_tokens);
    cr_assert(bytes_per_context >= 10 && bytes_per_context <= 20, "%zu", bytes_per_context);
    release(all);
}

Test(groups, the_limit_covers_many_small_groups_and_their_names)
{
    pool all = pool_within("key: 42", 100000);
    static const char long_name[100000];
    MUST_REFUSE(pm_group_set_find(all.set, long_name, sizeof long_name, &all.group, &error),
                PM_ERR_LIMIT, "limit");
    uint32_t name = 0;
    while (name < 1000 &&
           pm_group_set_find(all.set, (const char *)&name, sizeof name, &all.group, NULL) == PM_OK)
        name++;
    cr_assert(name > 400 && name < 1000, "%u", name);
    MUST(pm_group_set_find(all.set, "", 0, &all.group, &error));
    release(all);
}

Test(groups, what_does_not_fit_is_refused)
{
    fill_texts();
    const pool ours = pool_from("key: 42"), theirs = pool_from("key: 42");
    pm_group_evidence evidence = evidence_of(ours, texts[0], NULL, LENGTH);
    MUST_REFUSE(pm_group_add(theirs.group, evidence, &error), PM_ERR_ARGUMENT, "not made for");
    evidence.size -= 8;
    MUST_REFUSE(pm_group_add(ours.group, evidence, &error), PM_ERR_ARGUMENT, "incomplete");
    evidence.data = (const char *)evidence.data + 1;
    MUST_REFUSE(pm_group_add(ours.group, evidence, &error), PM_ERR_ARGUMENT, "multiple of 8");

    const int32_t negative = -1;
    const double weight = 1;
    pm_sequence bad = {&negative, 1, NULL};
    MUST_REFUSE(pm_group_set_examine(ours.set, ours.detector, &bad, NULL, 1, &evidence, &error),
                PM_ERR_TOKEN, "negative");
    bad = (pm_sequence){texts[0], 1, &weight};
    MUST_REFUSE(pm_group_set_examine(ours.set, ours.detector, &bad, NULL, 1, &evidence, &error),
                PM_ERR_ARGUMENT, "weights");
    MUST_REFUSE(pm_group_set_examine(ours.set, theirs.detector, &bad, NULL, 1, &evidence, &error),
                PM_ERR_ARGUMENT, "another config");
    cr_assert_eq(pm_group_num_texts(ours.group), 0);
    release(ours);
    release(theirs);
}

Test(groups, the_hash_is_openssls_siphash)
{
    dice seed = {9};
    size_t size = 8;
    unsigned rounds[] = {1, 3};
    const OSSL_PARAM settings[] = {OSSL_PARAM_size_t(OSSL_MAC_PARAM_SIZE, &size),
                                   OSSL_PARAM_uint(OSSL_MAC_PARAM_C_ROUNDS, &rounds[0]),
                                   OSSL_PARAM_uint(OSSL_MAC_PARAM_D_ROUNDS, &rounds[1]),
                                   OSSL_PARAM_END};
    for (size_t length = 0; length < 300; length++) {
        uint8_t bytes[16 + 300], expected[8];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)roll_bits(&seed);
        cr_assert(EVP_Q_mac(NULL, "SIPHASH", NULL, NULL, settings, bytes, 16, bytes + 16, length,
                            expected, sizeof expected, NULL));
        const pm_siphash_salt salt = {
            {pm_load_little_endian(bytes), pm_load_little_endian(bytes + 8)}};
        cr_assert_eq(pm_siphash(salt, (pm_slice){(const char *)bytes + 16, length}),
                     pm_load_little_endian(expected));
    }
}
