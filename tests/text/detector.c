#include "samples.h"

#include "prf/philox.h"
#include "support/dice.h"

#include <stdlib.h>

enum { KEY = 42, WIDTH = 4, SHIFT = 1000, LENGTH = 2000 };

static void write_tokenizer(const char *path, const char *sections, int shift)
{
    char *json = byte_tokenizer_json(sections, shift);
    write_text(path, json);
    free(json);
}

static void set_up(void)
{
    scratch_enter();
    write_tokenizer("plain.json", BYTE_LEVEL, 0);
    write_tokenizer("copy.json", "\n" BYTE_LEVEL, 0);
    write_tokenizer("shifted.json", "`normalizer`:{`type`:`NFC`}," BYTE_LEVEL, SHIFT);
}

TestSuite(text_detector, .init = set_up, .fini = scratch_leave);

static pm_text_detector *text_detector_from(const char *yaml)
{
    pm_config *config = config_from("%s", yaml);
    pm_text_detector *detector;
    MUST(pm_text_detector_create(config, &detector, &error));
    pm_config_destroy(config);
    return detector;
}

/* Writes LENGTH letters, each one token. Those in `marked` carry the mark. */
static void compose(char *text, int32_t *tokens, int shift, pm_byte_range marked)
{
    dice from = {7};
    for (size_t i = 0; i < LENGTH; i++) {
        int32_t token = shift + 'b' + roll(&from, 25);
        if (i >= marked.start && i < marked.end) {
            const pm_stream stream = pm_keyed_stream(KEY, tokens + i - WIDTH, WIDTH);
            for (int32_t other = shift + 'b'; other <= shift + 'z'; other++)
                if (pm_stream_word(&stream, other) > pm_stream_word(&stream, token))
                    token = other;
        }
        tokens[i] = token;
        text[i] = (char)(token - shift);
    }
}

static pm_text_input text_input(const char *text, size_t size)
{
    return (pm_text_input){.struct_size = sizeof(pm_text_input), .text = text, .size = size};
}

Test(text_detector, scores_text_as_it_scores_the_ids)
{
    char text[LENGTH];
    int32_t tokens[LENGTH];
    double weights[LENGTH];
    compose(text, tokens, 0, (pm_byte_range){WIDTH, 200});
    for (size_t i = 0; i < LENGTH; i++)
        weights[i] = i < 200;

    pm_text_detector *original = text_detector_from("{key: 42, tokenizer: plain.json}"), *detector;
    MUST(pm_text_detector_clone(original, &detector, &error));
    pm_text_detector_destroy(original);
    pm_text_input input = text_input(text, LENGTH), ids = PM_TEXT_INPUT_INIT;
    ids.tokens = tokens;
    ids.n_tokens = LENGTH;
    pm_score score = PM_SCORE_INIT, expected = PM_SCORE_INIT;
    MUST(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error));
    MUST(pm_text_detector_examine(detector, &ids, 0, &expected, NULL, &error));
    cr_assert(score.is_watermarked && score.score == expected.score && score.num_tokens == LENGTH);

    input.weights = weights;
    input.n_weights = LENGTH;
    MUST(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error));
    cr_assert(score.num_scored_tokens <= 200 && score.log10_p < expected.log10_p);
    input.n_weights--;
    MUST_REFUSE(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error),
                PM_ERR_ARGUMENT, "1999 weights for 2000 tokens");

    input = text_input("", 0);
    MUST(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error));
    cr_assert(score.verdict == PM_TOO_SHORT && score.p_value == 1);
    pm_text_detector_destroy(detector);
}

Test(text_detector, finds_a_passage_by_the_tokenizer_of_its_profile)
{
    /* NFC makes these 6 bytes 2 tokens, so that bytes run 4 ahead of tokens. */
    char text[6 + LENGTH] = "\u212A\u212A";
    int32_t tokens[LENGTH];
    compose(text + 6, tokens, SHIFT, (pm_byte_range){900, 1000});
    pm_text_detector *detector = text_detector_from(
        "{key: 42, tokenizer: plain.json, profiles: [{name: a}, {name: b, tokenizer: shifted.json},"
        "{name: c, key: 1, tokenizer: copy.json}, {name: d, key: 2}]}");
    cr_assert_eq(pm_text_detector_tokenizer(detector, 0), pm_text_detector_tokenizer(detector, 2));
    cr_assert_eq(pm_text_detector_tokenizer(detector, 0), pm_text_detector_tokenizer(detector, 3));

    pm_text_input input = text_input(text, sizeof text);
    pm_score score = PM_SCORE_INIT;
    const pm_byte_range *bytes;
    MUST(pm_text_detector_examine(detector, &input, PM_DETECT_SPANS, &score, &bytes, &error));
    cr_assert(score.profile == 1 && score.n_spans == 1);
    cr_assert(bytes->start == score.spans->token_start + 4 &&
              bytes->end == score.spans->token_end + 4);
    cr_assert(abs((int)bytes->start - 906) <= 10 && abs((int)bytes->end - 1006) <= 10);

    input.size = 800;
    MUST(pm_text_detector_examine(detector, &input, PM_DETECT_SPANS, &score, &bytes, &error));
    cr_assert(!score.is_watermarked && !bytes);
    input.weights = &(double){1};
    MUST_REFUSE(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error),
                PM_ERR_ARGUMENT, "tokenizers differ");
    pm_text_detector_destroy(detector);
}

Test(text_detector, serves_ids_without_a_tokenizer)
{
    pm_text_detector *detector =
        text_detector_from("{key: 42, profiles: [{name: a, tokenizer: plain.json}, {name: bare}]}");
    pm_text_input input = text_input("text", 4);
    pm_score score = PM_SCORE_INIT;
    MUST_REFUSE(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error), PM_ERR_CONFIG,
                "\"bare\" has none");
    input = (pm_text_input){.struct_size = sizeof input, .tokens = &(int32_t){7}, .n_tokens = 1};
    MUST(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error));
    cr_assert_eq(score.num_scored_tokens, 1);
    input.struct_size = 8;
    MUST_REFUSE(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error),
                PM_ERR_ARGUMENT, "struct_size");
    pm_text_detector_destroy(detector);
}

Test(text_detector, reports_a_tokenizer_that_cannot_be_loaded)
{
    pm_config *config = config_from("{key: 42, tokenizer: absent.json}");
    pm_text_detector *detector;
    MUST_REFUSE(pm_text_detector_create(config, &detector, &error), PM_ERR_IO, "absent.json");
    cr_assert_null(detector);
    pm_config_destroy(config);
}

Test(text_detector, groups_take_text_and_ids_and_repair_the_text)
{
    enum { PIECE = 100 };
    char text[LENGTH], damaged[PIECE + 4];
    int32_t tokens[LENGTH];
    compose(text, tokens, SHIFT, (pm_byte_range){WIDTH, LENGTH});
    snprintf(damaged, sizeof damaged, "%.50s\xE2\x80\x8B%.50s", text, text + 50);
    pm_text_detector *detector = text_detector_from(
        "{key: 42, repair_text: true, profiles: [{name: a, tokenizer: plain.json}, "
        "{name: b, tokenizer: shifted.json}]}");
    pm_text_input inputs[] = {text_input(damaged, PIECE + 3), text_input(text, PIECE),
                              PM_TEXT_INPUT_INIT};
    inputs[2].tokens = tokens;
    inputs[2].n_tokens = PIECE;

    pm_group_set *set;
    pm_group *group;
    pm_score alone = PM_SCORE_INIT, pooled = PM_SCORE_INIT;
    MUST(pm_text_detector_examine(detector, inputs, 0, &alone, NULL, &error));
    MUST(pm_group_set_create(pm_text_detector_base(detector), NULL, &set, &error));
    MUST(pm_group_set_find(set, NULL, 0, &group, &error));
    pm_group_evidence evidence;
    for (size_t i = 0; i < PM_COUNT(inputs); i++) {
        MUST(pm_group_set_examine_text(set, detector, &inputs[i], &evidence, &error));
        MUST(pm_group_add(group, evidence, &error));
        MUST(pm_group_score(group, &pooled, &error));
        cr_assert(pooled.profile == 1 && pooled.is_watermarked);
        cr_assert(i > 0 || (pooled.repaired && pooled.log10_p == alone.log10_p));
    }
    cr_assert(pooled.num_scored_tokens <= alone.num_scored_tokens + 3 + WIDTH);
    pm_text_detector_destroy(detector);
    pm_group_set_destroy(set);
}
