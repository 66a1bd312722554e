/*
 * Marked generation with llama.cpp. The answer goes to standard output, ready for detection:
 *
 *     llama-generate philomark.yaml model.gguf "Once upon a time" > answer.txt
 *     philomark detect answer.txt
 */
#include <philomark/llama.h>

enum { MAX_PROMPT = 1024, MAX_ANSWER = 200 };

static int fail(const char *why)
{
    fprintf(stderr, "llama-generate: %s\n", why);
    return EXIT_FAILURE;
}

static int generate(struct llama_model *model, struct llama_sampler *chain, const char *prompt)
{
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    llama_token tokens[MAX_PROMPT];
    int32_t count =
        llama_tokenize(vocab, prompt, (int32_t)strlen(prompt), tokens, MAX_PROMPT, true, false);
    if (count <= 0)
        return fail("the prompt is empty or too long");

    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = MAX_PROMPT + MAX_ANSWER;
    parameters.n_threads = parameters.n_threads_batch = 1;
    struct llama_context *context = llama_init_from_model(model, parameters);
    if (!context)
        return fail("cannot make a context");

    int status = EXIT_SUCCESS;
    for (int made = 0; made < MAX_ANSWER; made++, count = 1) {
        if (llama_decode(context, llama_batch_get_one(tokens, count)) != 0) {
            status = fail("the model failed");
            break;
        }
        tokens[0] = llama_sampler_sample(chain, context, -1);
        if (llama_vocab_is_eog(vocab, tokens[0]))
            break;
        char piece[256];
        const int32_t size = llama_token_to_piece(vocab, tokens[0], piece, sizeof piece, 0, false);
        fwrite(piece, 1, size > 0 ? (size_t)size : 0, stdout);
    }
    llama_free(context);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return fail("usage: llama-generate CONFIG MODEL.gguf PROMPT");
    pm_error error;
    pm_config *config;
    if (pm_config_load(argv[1], &config, &error) != PM_OK)
        return fail(error.message);

    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[2], llama_model_default_params());
    if (!model)
        return fail("cannot load the model");
    const int32_t vocab_size = llama_vocab_n_tokens(llama_model_get_vocab(model));
    struct llama_sampler *mark = pm_llama_sampler_init(config, vocab_size, NULL, &error);
    if (!mark)
        return fail(error.message);

    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, llama_sampler_init_top_k(40));
    llama_sampler_chain_add(chain, llama_sampler_init_top_p(0.95f, 1));
    llama_sampler_chain_add(chain, mark); /* in place of llama_sampler_init_dist */
    const int status = generate(model, chain, argv[3]);

    llama_sampler_free(chain);
    llama_model_free(model);
    llama_backend_free();
    pm_config_destroy(config);
    return status;
}
