#include "base/tokenizer_files.h"
#include "detect/exclusions.h"
#include "detect/pair_counts.h"
#include "texts.h"

#include <criterion/logging.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXTS = 400, SHARED = 200, LENGTH = 300 };

TestSuite(calibration, .init = scratch_enter, .fini = scratch_leave);

static int32_t corpus[TEXTS][LENGTH];

/* Every corpus has the same template, and each text an ending of its own. */
static void fill_corpus(uint64_t number)
{
    dice seed = {number};
    for (size_t i = 0; i < TEXTS; i++) {
        fill_unmarked(&(dice){0}, corpus[i], SHARED);
        fill_unmarked(&seed, corpus[i] + SHARED, LENGTH - SHARED);
    }
}

static pm_status calibrate(const char *yaml, const pm_calibrator_options *options, size_t n_texts,
                           const char *path, pm_calibration *report, pm_error *error)
{
    pm_config *config = config_from("%s", yaml);
    pm_calibrator *calibrator;
    pm_status status = pm_calibrator_create(config, options, &calibrator, error);
    pm_config_destroy(config);
    for (size_t i = 0; status == PM_OK && i < n_texts; i++)
        status = pm_calibrator_add(calibrator, corpus[i], LENGTH, error);
    if (status == PM_OK)
        status = pm_calibrator_finish(calibrator, path, report, error);
    pm_calibrator_destroy(calibrator);
    return status;
}

static pm_calibration learn(const char *yaml, size_t n_texts)
{
    pm_calibration report = PM_CALIBRATION_INIT;
    MUST(calibrate(yaml, NULL, n_texts, "learned", &report, &error));
    return report;
}

static size_t count_flagged(uint64_t key, const char *exclusions)
{
    pm_detector *detector =
        detector_from(config_from("{key: %" PRIu64 ", exclusions: %s}", key, exclusions));
    size_t flagged = 0;
    for (size_t i = 0; i < TEXTS; i++)
        flagged += (size_t)examine(detector, corpus[i], LENGTH, NULL, 0).is_watermarked;
    pm_detector_destroy(detector);
    return flagged;
}

static pm_status try_detector(const char *yaml, pm_error *error)
{
    pm_config *config = config_from("%s", yaml);
    pm_detector *detector;
    const pm_status status = pm_detector_create(config, &detector, error);
    pm_detector_destroy(detector);
    pm_config_destroy(config);
    return status;
}

Test(calibration, a_template_is_flagged_under_unlucky_keys_until_it_is_excluded)
{
    fill_corpus(1);
    cr_assert_eq(learn("{key: 1, exclusions: learned}", TEXTS).n_exclusions, SHARED);
    fill_corpus(2);
    dice seed = {11};
    uint64_t worst_key = 0;
    size_t worst_before = 0, worst_after = 0, total_after = 0;
    for (int i = 0; i < 300; i++) {
        const uint64_t key = roll_bits(&seed);
        const size_t before = count_flagged(key, "null"), after = count_flagged(key, "learned");
        worst_key = before > worst_before ? key : worst_key;
        worst_before = PM_MAX(worst_before, before);
        worst_after = PM_MAX(worst_after, after);
        total_after += after;
    }
    const double mean = (double)total_after / (300 * TEXTS);
    cr_log_info("of %d texts the worst key flags %zu, then %zu; mean %g", TEXTS, worst_before,
                worst_after, mean);
    cr_assert(worst_before > TEXTS * 8 / 100 && worst_after <= TEXTS * 6 / 100);
    cr_assert(mean > 0.007 && mean < 0.013);

    char yaml[64];
    snprintf(yaml, sizeof yaml, "key: %" PRIu64, worst_key);
    const pm_calibration report = learn(yaml, TEXTS);
    cr_assert(report.n_texts == TEXTS && report.n_tokens == (uint64_t)TEXTS * LENGTH);
    cr_assert_eq(report.before.flagged, worst_before);
    cr_assert_eq(report.after.flagged, count_flagged(worst_key, "learned"));
    cr_assert(report.after.low <= report.after.rate && report.after.rate < report.after.high);
    cr_assert_lt(report.after.high, report.before.low);
}

Test(calibration, no_text_helps_to_exclude_its_own_pairs)
{
    fill_corpus(1);
    const char *yaml = "{key: 1, p_value_threshold: 0.999999}"; /* flags whatever is scored */
    for (size_t i = 1; i < 6; i++)
        memcpy(corpus[i], corpus[0], sizeof corpus[0]);
    const pm_calibration five = learn(yaml, 5), six = learn(yaml, 6);
    cr_assert(five.n_exclusions == LENGTH && five.after.flagged == 5 && five.after.high == 1);
    cr_assert(six.after.flagged == 0 && six.after.low == 0);
    cr_assert_float_eq(six.after.high, 0.39033, 1e-5); /* Wilson: z^2 / (6 + z^2) */
}

Test(calibration, a_text_counts_once_for_a_pair_and_only_first_occurrences_are_scored)
{
    memset(corpus, 0, sizeof corpus); /* five pairs: four padded contexts, and one of zeros */
    for (size_t i = 0; i < LENGTH; i++)
        corpus[5][i] = 1;
    cr_assert_eq(learn("key: 1", 6).n_exclusions, 5);
    pm_detector *detector = detector_from(config_from("{key: 2, exclusions: learned}"));
    /* The last token's context came before, with a token that is excluded there. */
    cr_assert_eq(examine(detector, (int32_t[]){0, 0, 0, 0, 0, 9}, 6, NULL, 0).num_scored_tokens, 0);
    cr_assert_eq(examine(detector, (int32_t[]){0, 0, 0, 0, 9}, 5, NULL, 0).num_scored_tokens, 1);
    pm_detector_destroy(detector);
}

Test(calibration, marked_input_is_refused_and_the_old_file_is_kept)
{
    fill_corpus(1);
    learn("key: 42", TEXTS);
    uint8_t before[PM_DIGEST_SIZE], after[PM_DIGEST_SIZE];
    cr_assert_eq(pm_digest_file("learned", before), 0);
    mark(&(dice){3}, 42, corpus[7], SHARED, LENGTH, 16);
    pm_calibration report = PM_CALIBRATION_INIT;
    MUST_REFUSE(calibrate("key: 42", NULL, TEXTS, "learned", &report, &error), PM_ERR_FORMAT,
                "probably marked");
    cr_assert_eq(report.n_suspects, 1);
    cr_assert_eq(pm_digest_file("learned", after), 0);
    cr_assert_arr_eq(before, after, sizeof before);

    pm_detector *detector = detector_from(config_from("{key: 42, exclusions: learned}"));
    cr_assert_lt(examine(detector, corpus[7], LENGTH, NULL, 0).p_value, 1e-20);
    pm_detector_destroy(detector);
}

Test(calibration, one_suspect_in_a_thousand_passes_and_bad_texts_are_left_out)
{
    pm_config *config = config_from("key: 42");
    pm_calibrator *calibrator;
    MUST(pm_calibrator_create(config, NULL, &calibrator, &error));
    pm_calibration report = PM_CALIBRATION_INIT;
    dice seed = {12};
    for (int i = 0; i < 1000; i++) {
        if (i == 999)
            MUST_REFUSE(pm_calibrator_finish(calibrator, "learned", &report, &error), PM_ERR_FORMAT,
                        "1 of 999");
        mark(&seed, 42, corpus[0], 0, 40, i ? 1 : 30);
        MUST(pm_calibrator_add(calibrator, corpus[0], i == 1 ? 0 : 40, &error));
    }
    MUST_REFUSE(pm_calibrator_add(calibrator, (int32_t[]){-5}, 1, &error), PM_ERR_TOKEN, "-5");
    MUST(pm_calibrator_finish(calibrator, "learned", &report, &error));
    cr_assert(report.n_texts == 1000 && report.n_suspects == 1 && report.n_exclusions == 0);
    MUST(try_detector("{key: 1, exclusions: learned}", &error));
    pm_calibrator_destroy(calibrator);
    pm_config_destroy(config);
}

Test(calibration, little_memory_forgets_the_rare_pairs_and_keeps_the_template)
{
    fill_corpus(1);
    pm_calibrator_options options = PM_CALIBRATOR_OPTIONS_INIT;
    options.max_memory = PM_MIN_PAIR_COUNTS_MEMORY;
    pm_calibration report = PM_CALIBRATION_INIT;
    MUST(calibrate("key: 1", &options, TEXTS, "learned", &report, &error));
    cr_assert_eq(report.n_exclusions, SHARED);
    cr_assert_geq(report.n_forgotten + options.max_memory / sizeof(pm_pair_count),
                  (uint64_t)TEXTS * (LENGTH - SHARED));
}

Test(calibration, the_file_is_private_salted_and_replaces_only_its_own_kind)
{
    fill_corpus(1);
    uint8_t digests[2][PM_DIGEST_SIZE];
    for (size_t i = 0; i < 2; i++) {
        learn("key: 1", 10);
        cr_assert_eq(pm_digest_file("learned", digests[i]), 0);
    }
    cr_assert_arr_neq(digests[0], digests[1], PM_DIGEST_SIZE);
    struct stat file;
    cr_assert(stat("learned", &file) == 0 && (file.st_mode & 0777) == 0600);

    pm_calibration report = PM_CALIBRATION_INIT;
    write_text("corpus.jsonl", "{}");
    MUST_REFUSE(calibrate("key: 1", NULL, 10, "corpus.jsonl", &report, &error), PM_ERR_IO, "kept");
    MUST_REFUSE(calibrate("key: 1", NULL, 10, "no/such", &report, &error), PM_ERR_IO, "no/such");
    MUST_REFUSE(calibrate("key: 1", NULL, 4, "few", &report, &error), PM_ERR_STATE, "4 texts");
    glob_t left;
    cr_assert(glob("*", 0, NULL, &left) == 0 && left.gl_pathc == 2);
    globfree(&left);
}

Test(calibration, another_width_or_tokenizer_is_an_error)
{
    fill_corpus(1);
    write_text("tokenizer.json", "one");
    write_text("other.json", "two");
    pm_calibrator_options options = PM_CALIBRATOR_OPTIONS_INIT;
    pm_calibration report = PM_CALIBRATION_INIT;
    const char *ring = "{key: 1, profiles: [{name: a, context_width: 2}, {name: b, tokenizer: .}]}";
    options.profile = "c";
    MUST_REFUSE(calibrate(ring, &options, 10, "e", &report, &error), PM_ERR_ARGUMENT, "\"c\"");
    options.profile = "b";
    MUST(calibrate(ring, &options, 10, "e", &report, &error));

    MUST(try_detector("{key: 2, exclusions: e, tokenizer: tokenizer.json}", &error));
    MUST(try_detector("{key: 2, exclusions: e, profiles: [{name: a}, {name: b}]}", &error));
    MUST_REFUSE(try_detector("{key: 1, exclusions: e, tokenizer: ., profiles: [{name: a}, "
                             "{name: b, tokenizer: other.json}]}",
                             &error),
                PM_ERR_CONFIG, "another tokenizer");
    MUST_REFUSE(try_detector("{key: 1, exclusions: e, profiles: [{name: a}, "
                             "{name: b, context_width: 5}]}",
                             &error),
                PM_ERR_CONFIG, "context_width 4, but profile \"b\" has 5");
}

Test(calibration, any_damage_to_the_file_is_noticed)
{
    memset(corpus, 0, sizeof corpus);
    learn("key: 1", 5);
    char *bytes = NULL;
    size_t size = 0;
    cr_assert_eq(pm_read_file("learned", 4096, &bytes, &size), 0);
    const char *yaml = "{key: 1, exclusions: bad}";
    MUST_REFUSE(try_detector(yaml, &error), PM_ERR_IO, "/bad: No such file");
    for (size_t i = 0; i < size; i++) {
        write_bytes("bad", bytes, i);
        MUST_REFUSE(try_detector(yaml, &error), PM_ERR_FORMAT, i < 16 ? "is not an" : "cut short");
        bytes[i] ^= 2;
        write_bytes("bad", bytes, size);
        MUST_REFUSE(try_detector(yaml, &error), PM_ERR_FORMAT,
                    i < 16 ? "is not an" : (i < 20 ? "version" : "damaged"));
        bytes[i] ^= 2;
    }
    write_bytes("bad", bytes, size + 1);
    MUST_REFUSE(try_detector(yaml, &error), PM_ERR_FORMAT, "too long");
    free(bytes);
}
