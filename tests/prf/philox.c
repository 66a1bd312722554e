#include "prf/philox.h"
#include "support/vectors.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static uint32_t word_at(json_object *array, size_t index)
{
    return (uint32_t)json_object_get_int64(json_object_array_get_idx(array, index));
}

static pm_stream stream_of(json_object *key, json_object *context)
{
    size_t width;
    int32_t *tokens = as_tokens(context, &width);
    const pm_stream stream = pm_keyed_stream(as_key(key), tokens, (int32_t)width);
    free(tokens);
    return stream;
}

Test(philox, gives_the_known_words_and_uniforms)
{
    json_object *root = vectors_load("prf.json");
    FOR_EACH (known, field(root, "cases")) {
        const pm_stream stream = stream_of(field(known, "key"), field(known, "context"));
        FOR_EACH (token, field(root, "tokens")) {
            const uint32_t word = pm_stream_word(&stream, json_object_get_int(token));
            cr_assert_eq(word, word_at(field(known, "words"), token_index));
            cr_assert_eq(pm_float_bits(pm_uniform(word)),
                         word_at(field(known, "u_bits"), token_index));
        }
    }
    FOR_EACH (edge, field(root, "uniform_edges"))
        cr_assert_eq(pm_float_bits(pm_uniform(word_at(edge, 0))), word_at(edge, 1));
    json_object_put(root);
}

Test(philox, matches_the_literals_of_random123_and_vllm)
{
    json_object *root = vectors_load_external("vectors/upstream_literals.json");
    FOR_EACH (known, field(root, "random123_kat")) {
        pm_block counter;
        for (size_t i = 0; i < 4; i++)
            counter.lane[i] = word_at(field(known, "counter"), i);
        json_object *key = field(known, "key");
        const pm_block out = pm_philox(counter, word_at(key, 0), word_at(key, 1));
        for (size_t i = 0; i < 4; i++)
            cr_assert_eq(out.lane[i], word_at(field(known, "out"), i));
    }
    json_object *prf = field(root, "prf");
    FOR_EACH (context, field(prf, "contexts")) {
        const pm_stream stream = stream_of(field(prf, "key"), context);
        json_object *words = json_object_array_get_idx(field(prf, "words"), context_index);
        FOR_EACH (token, field(prf, "tokens"))
            cr_assert_eq(pm_stream_word(&stream, json_object_get_int(token)),
                         word_at(words, token_index));
    }
    json_object_put(root);
}
