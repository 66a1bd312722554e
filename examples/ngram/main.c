/*
 * Marks a generation loop with libphilomark. `generate` is the part to copy into an engine; the
 * rest turns text into tokens and back for a toy model that learns from standard input.
 *
 *     philomark-ngram CONFIG TOKENIZER marked|unmarked PROMPT < TRAINING_TEXT
 */
#include "model.h"

#include <philomark/philomark.h>
#include <philomark/text.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ANSWER_LENGTH = 200 };

static pm_error error;

static void die(const char *message)
{
    fprintf(stderr, "philomark-ngram: %s\n", message);
    exit(2);
}

static void check(pm_status status)
{
    if (status != PM_OK)
        die(error.message);
}

static void *allocate(size_t size)
{
    void *memory = malloc(size + 1);
    if (!memory)
        die(pm_status_string(PM_ERR_MEMORY));
    return memory;
}

static void print_warning(void *user, const char *message)
{
    (void)user;
    fprintf(stderr, "philomark-ngram: warning: %s\n", message);
}

static void generate(const pm_config *config, const ngram_model *model, const int32_t *prompt,
                     size_t prompt_length, bool marked, int32_t answer[ANSWER_LENGTH])
{
    /* A sampler reserves all its memory at once, and then serves any number of requests. */
    pm_sampler *sampler;
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.vocab_size = model->vocab_size;
    options.max_batch = 1;
    options.warn = print_warning;
    check(pm_sampler_create(config, &options, &sampler, &error));

    /* A request takes a slot, here 0. Whatever it leaves unset comes from the config. */
    pm_request request = PM_REQUEST_INIT;
    request.prompt = prompt;
    request.prompt_length = prompt_length;
    request.top_p = 0.95f;
    request.watermark = marked;
    check(pm_sampler_start(sampler, 0, &request, &error));

    /* The sampler takes the place of the engine's own: logits in, token out. */
    float *logits = allocate((size_t)model->vocab_size * sizeof *logits);
    int32_t context[2] = {prompt[prompt_length - 2], prompt[prompt_length - 1]};
    for (size_t i = 0; i < ANSWER_LENGTH; i++) {
        ngram_predict(model, context, logits);
        check(pm_sampler_next(sampler, 0, logits, &answer[i], &error));
        context[0] = context[1];
        context[1] = answer[i];
    }
    free(logits);
    pm_sampler_destroy(sampler);
}

/* Returns ids that the caller frees. */
static int32_t *encode(const pm_tokenizer *tokenizer, const char *text, size_t *length)
{
    pm_encoder *encoder;
    const int32_t *tokens;
    check(pm_encoder_create(tokenizer, &encoder, &error));
    check(pm_encoder_encode(encoder, text, strlen(text), &tokens, length, NULL, &error));
    if (*length < 3)
        die("the prompt and the training text each need at least three tokens");
    int32_t *copy = memcpy(allocate(*length * sizeof *copy), tokens, *length * sizeof *copy);
    pm_encoder_destroy(encoder);
    return copy;
}

static ngram_model train(const pm_tokenizer *tokenizer, FILE *input)
{
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', input) < 0)
        die("no training text on standard input");
    ngram_model model = {.vocab_size = pm_tokenizer_vocab_size(tokenizer)};
    model.corpus = encode(tokenizer, text, &model.length);
    free(text);
    return model;
}

static void print(const pm_tokenizer *tokenizer, const int32_t *tokens, size_t length)
{
    size_t size;
    check(pm_tokenizer_decode(tokenizer, tokens, length, NULL, 0, &size, &error));
    char *text = allocate(size);
    check(pm_tokenizer_decode(tokenizer, tokens, length, text, size, &size, &error));
    if (fwrite(text, 1, size, stdout) != size || puts("") == EOF || fflush(stdout) == EOF)
        die("cannot write to standard output");
    free(text);
}

int main(int argc, char **argv)
{
    if (argc != 5 || (strcmp(argv[3], "marked") != 0 && strcmp(argv[3], "unmarked") != 0))
        die("expected CONFIG TOKENIZER marked|unmarked PROMPT < TRAINING_TEXT");

    pm_config *config;
    pm_tokenizer *tokenizer;
    check(pm_config_load(argv[1], &config, &error));
    check(pm_tokenizer_load(argv[2], &tokenizer, &error));
    const ngram_model model = train(tokenizer, stdin);

    size_t prompt_length;
    int32_t *prompt = encode(tokenizer, argv[4], &prompt_length);
    int32_t answer[ANSWER_LENGTH];
    generate(config, &model, prompt, prompt_length, strcmp(argv[3], "marked") == 0, answer);
    print(tokenizer, answer, ANSWER_LENGTH);

    free(prompt);
    free(model.corpus);
    pm_tokenizer_destroy(tokenizer);
    pm_config_destroy(config);
    return 0;
}
