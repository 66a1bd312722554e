/* Threads share what the headers say they may: a config, a tokenizer, and a detector to clone. */
#include <philomark/philomark.h>
#include <philomark/text.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUM_THREADS = 4, ROUNDS = 3, LENGTH = 100, FIRST_WORD = 256, VOCAB_SIZE = 4096 };

typedef struct job {
    const pm_config *config;
    const pm_text_detector *detector;
    double log10_p;
    uint8_t fingerprint[32];
} job;

static void check(pm_status status, const pm_error *error)
{
    if (status != PM_OK) {
        fprintf(stderr, "%s\n", error->message);
        abort();
    }
}

static void generate(const pm_config *config, int32_t tokens[LENGTH])
{
    pm_error error;
    float logits[VOCAB_SIZE] = {0};
    for (int token = 0; token < FIRST_WORD; token++)
        logits[token] = -100; /* A lone byte need not be UTF-8. */
    pm_sampler *sampler;
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.vocab_size = VOCAB_SIZE;
    options.max_length = LENGTH;
    check(pm_sampler_create(config, &options, &sampler, &error), &error);
    check(pm_sampler_start(sampler, 0, NULL, &error), &error);
    for (int i = 0; i < LENGTH; i++)
        check(pm_sampler_next(sampler, 0, logits, &tokens[i], &error), &error);
    pm_sampler_destroy(sampler);
}

static void *mark_and_detect(void *argument)
{
    job *mine = argument;
    const pm_tokenizer *tokenizer = pm_text_detector_tokenizer(mine->detector, 0);
    memcpy(mine->fingerprint, pm_tokenizer_fingerprint(tokenizer), sizeof mine->fingerprint);
    for (int round = 0; round < ROUNDS; round++) {
        pm_error error;
        int32_t tokens[LENGTH];
        char text[LENGTH * 32], *description;
        pm_text_detector *clone;
        pm_text_input input = PM_TEXT_INPUT_INIT;
        pm_score score = PM_SCORE_INIT;
        const pm_byte_range *passages;

        generate(mine->config, tokens);
        check(pm_config_describe(mine->config, &description, &error), &error);
        check(pm_text_detector_clone(mine->detector, &clone, &error), &error);
        check(pm_tokenizer_decode(pm_text_detector_tokenizer(clone, 0), tokens, LENGTH, text,
                                  sizeof text, &input.size, &error),
              &error);
        input.text = text;
        check(pm_text_detector_examine(clone, &input, PM_DETECT_SPANS, &score, &passages, &error),
              &error);
        mine->log10_p += score.log10_p / ROUNDS;
        pm_text_detector_destroy(clone);
        pm_string_destroy(description);
    }
    return NULL;
}

int main(void)
{
    const pm_override settings[] = {
        {"tokenizer", PM_SOURCE_DIR "/examples/ngram/tokenizer.json"},
        {"profiles", "[{name: a, key: 42}, {name: b, key: 44, algorithm: dual_key_gumbel}]"}};
    pm_error error;
    pm_config *config;
    pm_text_detector *detector;
    check(pm_config_create(NULL, settings, 2, &config, &error), &error);
    check(pm_text_detector_create(config, &detector, &error), &error);

    job jobs[NUM_THREADS + 1];
    pthread_t threads[NUM_THREADS];
    for (int i = 0; i <= NUM_THREADS; i++)
        jobs[i] = (job){.config = config, .detector = detector};
    for (int i = 0; i < NUM_THREADS; i++) {
        if (pthread_create(&threads[i], NULL, mark_and_detect, &jobs[i]) != 0)
            abort();
    }
    for (int i = 0; i < NUM_THREADS; i++)
        pthread_join(threads[i], NULL);

    job *alone = &jobs[NUM_THREADS];
    mark_and_detect(alone);
    int wrong = 0;
    for (int i = 0; i < NUM_THREADS; i++) {
        printf("thread %d: log10 p %.6f; alone: %.6f\n", i, jobs[i].log10_p, alone->log10_p);
        wrong += jobs[i].log10_p != alone->log10_p || jobs[i].log10_p > -20;
        wrong += memcmp(jobs[i].fingerprint, alone->fingerprint, sizeof alone->fingerprint) != 0;
    }
    pm_text_detector_destroy(detector);
    pm_config_destroy(config);
    return wrong;
}
