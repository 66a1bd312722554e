/* Unmarked texts under fresh keys. --verbose prints the rates. */
#include "base/bytes.h"
#include "config/variants.h"
#include "texts.h"

#include <criterion/logging.h>

#define LONGEST 600

/* How many texts a test takes. A sanitizer would take too long over the larger counts. */
#define USUAL 10000
#ifdef __SANITIZE_ADDRESS__
#define MANY USUAL
#define FEW 200
#else
#define MANY 100000
#define FEW 2000
#endif

typedef struct mode {
    const char *name;
    const char *settings;
    int profiles;
    bool weighted;
    uint32_t flags;
    bool has_secret; /* so a fresh key comes from a fresh label */
    bool pooled;     /* each p-value is that of a group */
    bool repaired;   /* some of a group's texts come with a repair */
    bool has_layers; /* a fresh key is a list of 30 */
    bool varied;     /* under every width and algorithm, as `philomark diagnose` tries */
} mode;

#define RING                                                                                       \
    "profiles: [{name: a}, {name: b, context_width: 2}, {name: c, algorithm: dual_key_gumbel}]"

#define RING_OF_BOTH_VERSIONS                                                                      \
    "profiles: [{name: a}, {name: b, context_width: 20}, {name: c, prf: philox}]"

TestSuite(false_positives, .init = set_secret);

static pm_config *with_fresh_layers(const mode *how, dice *seed)
{
    uint8_t times_drawn[1 << 16] = {0};
    pm_buffer keys = {0};
    for (int count = 0; count < 30;) {
        const uint64_t key = roll_bits(seed);
        if (times_drawn[(uint16_t)key]++ == 0)
            pm_buffer_printf(&keys, "%s%" PRId64, count++ ? "," : "", (int64_t)key);
    }
    pm_config *config = config_from("keys: [%s]\n%s", keys.data, how->settings);
    pm_buffer_free(&keys);
    return config;
}

static pm_config *with_fresh_key(const mode *how, dice *seed, size_t text)
{
    if (how->has_secret)
        return config_from("key_label: text-%zu\n%s", text, how->settings);
    if (how->has_layers)
        return with_fresh_layers(how, seed);
    pm_config *config = config_from("key: 0x%" PRIx64 "\n%s", roll_bits(seed), how->settings);
    if (!how->varied)
        return config;
    pm_config *ring;
    MUST(pm_config_vary(config, NULL, 0, &ring, &error));
    pm_config_destroy(config);
    return ring;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A group's texts open alike, quote each other, and are sometimes copies. */
static double pooled_p_value(const mode *how, dice *seed, pm_detector *detector)
{
    enum { LENGTH = 60 };
    pm_group_set *set;
    pm_group *group;
    MUST(pm_group_set_create(detector, NULL, &set, &error));
    MUST(pm_group_set_find(set, NULL, 0, &group, &error));
    int32_t tokens[LENGTH];
    fill_prose(seed, tokens, LENGTH);
    for (int left = 2 + roll(seed, 15); left > 0; left--) {
        const int32_t start = 6 + roll(seed, LENGTH - 6);
        fill_prose(seed, tokens + start, (size_t)roll(seed, LENGTH - start + 1));
        const size_t length = 8 + (size_t)roll(seed, LENGTH - 7);
        const pm_sequence given = {tokens, length, NULL}, repaired = {tokens + 3, length - 3, NULL};
        pm_group_evidence evidence;
        MUST(pm_group_set_examine(set, detector, &given,
                                  how->repaired && one_in(seed, 3) ? &repaired : NULL, 1, &evidence,
                                  &error));
        MUST(pm_group_add(group, evidence, &error));
    }
    pm_score score = PM_SCORE_INIT;
    MUST(pm_group_score(group, &score, &error));
    pm_group_set_destroy(set);
    return score.p_value;
}

/* The p-values in ascending order. */
static double *simulate(const mode *how, size_t count)
{
    double *p = malloc(count * sizeof *p);
    dice seed = {(uint64_t)how->name[0] << 32 | strlen(how->name)};
    for (size_t text = 0; p && text < count; text++) {
        int32_t tokens[LONGEST];
        double weights[LONGEST];
        const size_t length = (size_t)(8 * pow(LONGEST / 8.0, roll_unit(&seed)));
        fill_prose(&seed, tokens, length);
        for (size_t i = 0; how->weighted && i < length; i++) /* as skewed as entropies are */
            weights[i] = i && one_in(&seed, 5) ? 0 : -log(roll_unit(&seed));
        pm_detector *detector = detector_from(with_fresh_key(how, &seed, text));
        if (how->pooled)
            p[text] = pooled_p_value(how, &seed, detector);
        else
            p[text] = examine(detector, tokens, length, how->weighted ? weights : NULL, how->flags)
                          .p_value;
        pm_detector_destroy(detector);
    }
    if (!p)
        abort();
    qsort(p, count, sizeof *p, compare_doubles);
    return p;
}

/* Kolmogorov-Smirnov, at level 1e-4. */
static bool is_uniform(const double *p, size_t count)
{
    double distance = 0;
    for (size_t i = 0; i < count; i++)
        distance = fmax(distance, fabs(p[i] - ((double)i + 0.5) / (double)count));
    return distance * sqrt((double)count) < 2.225;
}

/*
 * The share of texts that is flagged at least. Each profile tests the whole text, exactly and
 * independently, at its part of the level. Spans or repairs take half of the level, and may flag
 * nothing.
 */
static double least_rate(const mode *how, double level)
{
    if (how->varied) /* the widths that pass a text's length score little or nothing of it */
        return level / 4;
    const int parts = how->profiles * (how->flags & PM_DETECT_SPANS || how->repaired ? 2 : 1);
    return 1 - pow(1 - level / parts, how->profiles);
}

static double slack(double expected)
{
    return 3.1 * sqrt(expected) + 1;
}

/* PHILOMARK_TRIALS replaces `count` with that many times the usual one. */
static void check_texts(mode how, size_t count)
{
    const char *asked = getenv("PHILOMARK_TRIALS");
    count = asked ? USUAL * strtoul(asked, NULL, 10) : count;
    cr_assert_gt(count, 0, "PHILOMARK_TRIALS must be a whole number from 1");
    double *p = simulate(&how, count);
    const double levels[] = {0.1, 0.01, 0.001};
    for (size_t i = 0; i < PM_COUNT(levels); i++) {
        size_t flagged = 0;
        while (flagged < count && p[flagged] <= levels[i])
            flagged++;
        const double most = levels[i] * (double)count;
        const double least = least_rate(&how, levels[i]) * (double)count;
        cr_log_info("%s: %zu of %zu at p <= %g", how.name, flagged, count, levels[i]);
        cr_expect_leq((double)flagged, most + slack(most), "%s", how.name);
        cr_expect_geq((double)flagged, least - slack(least), "%s", how.name);
    }
    /* Fewer texts would not show the planted bias. */
    if (how.profiles == 1 && !(how.flags & PM_DETECT_SPANS) && count >= USUAL) {
        cr_expect(is_uniform(p, count), "%s", how.name);
        for (size_t i = 0; i < count; i++)
            p[i] *= 0.95;
        cr_expect_not(is_uniform(p, count), "the test must notice a planted bias");
    }
    free(p);
}

static void check(mode how)
{
    check_texts(how, USUAL);
}

Test(false_positives, plain)
{
    check((mode){"plain", "", 1, false, .flags = 0});
}

Test(false_positives, with_the_dual_key)
{
    check((mode){"dual key", "algorithm: dual_key_gumbel", 1, false, .flags = 0});
}

Test(false_positives, with_weights)
{
    check((mode){"weights", "", 1, true, .flags = 0});
}

Test(false_positives, with_a_ring)
{
    check((mode){"ring", RING, 3, false, .flags = 0});
}

Test(false_positives, with_spans)
{
    check((mode){"spans", "", 1, false, .flags = PM_DETECT_SPANS});
}

Test(false_positives, with_all_together)
{
    check((mode){"all together", RING, 3, true, .flags = PM_DETECT_SPANS});
}

Test(false_positives, under_version_2)
{
    check_texts((mode){"version 2", VERSION2, 1, false, 0, .has_secret = true}, MANY);
}

Test(false_positives, under_both_versions_with_spans_and_weights)
{
    check((mode){"both versions", VERSION2 RING_OF_BOTH_VERSIONS, 3, true, PM_DETECT_SPANS,
                 .has_secret = true});
}

Test(false_positives, of_groups)
{
    check((mode){"groups", "", 1, .pooled = true});
}

Test(false_positives, of_groups_with_a_ring_and_repairs)
{
    check((mode){"groups, ring and repairs", RING, 3, .pooled = true, .repaired = true});
}

#define SGLANG "algorithm: sglang_gumbel"
#define TABLE "algorithm: synthid_table\nsampling_table: cpu"
#define HASHED "algorithm: synthid_hashed"

Test(false_positives, under_sglang_gumbel)
{
    check((mode){"SGLang", SGLANG, 1, .flags = 0});
    check((mode){"SGLang, two keys, spans", SGLANG "\nkey_b: 0x7", 1, .flags = PM_DETECT_SPANS});
}

/* Each text draws the table again, which is slow. */
Test(false_positives, under_synthid_table)
{
    check_texts((mode){"table", TABLE, 1, .has_layers = true}, FEW);
    check_texts((mode){"table, groups", TABLE, 1, .has_layers = true, .pooled = true}, FEW);
}

Test(false_positives, under_synthid_hashed)
{
    check_texts((mode){"hashed", HASHED, 1, .has_layers = true}, 5 * (size_t)USUAL);
    check((mode){"hashed, spans", HASHED, 1, .flags = PM_DETECT_SPANS, .has_layers = true});
}

Test(false_positives, of_a_diagnosis)
{
    check_texts((mode){"diagnosis", "", 3 * 64, .pooled = true, .varied = true}, FEW / 2);
}
