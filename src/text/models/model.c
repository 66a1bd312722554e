#include "text/models/model.h"

#include "text/models/bpe.h"
#include "text/models/unigram.h"
#include "text/unicode/byte_level.h"

enum { MAX_WORD_SIZE = 1 << 30 };

static bool occurs_in_utf8(int byte)
{
    return byte <= 0xF4 && byte != 0xC0 && byte != 0xC1;
}

void pm_model_finish(pm_model *model)
{
    model->has_every_byte = model->byte_level;
    for (int byte = 0; byte < 256; byte++) {
        char spelled[2] = {(char)byte};
        const size_t size = model->byte_level ? pm_byte_level_spell((uint8_t)byte, spelled) : 1;
        model->byte_tokens[byte] =
            pm_vocabulary_find_in_model(&model->vocabulary, (pm_slice){spelled, size});
        model->has_every_byte &= model->byte_tokens[byte] != PM_NO_ID || !occurs_in_utf8(byte);

        char name[sizeof "<0xFF>"];
        snprintf(name, sizeof name, "<0x%02X>", byte);
        model->fallback_tokens[byte] =
            model->byte_fallback
                ? pm_vocabulary_find_in_model(&model->vocabulary, pm_slice_of(name))
                : PM_NO_ID;
    }
}

void pm_model_release(pm_model *model)
{
    pm_vocabulary_release(&model->vocabulary);
    pm_pairs_release(&model->pairs);
    pm_trie_release(&model->trie);
    free(model->scores.items);
}

bool pm_model_has_fallback(const pm_model *model, pm_slice bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (model->fallback_tokens[pm_bytes(bytes)[i]] == PM_NO_ID)
            return false;
    return true;
}

int pm_model_fallback_byte(const pm_model *model, int32_t id)
{
    const pm_slice name = pm_vocabulary_spelling(&model->vocabulary, id);
    if (name.size != strlen("<0xFF>"))
        return -1;
    const uint8_t byte = (uint8_t)(pm_hex_digit(name.data[3]) * 16 + pm_hex_digit(name.data[4]));
    return model->fallback_tokens[byte] == id ? byte : -1;
}

bool pm_model_covers_everything(const pm_model *model)
{
    const int32_t *tokens = model->byte_level ? model->byte_tokens : model->fallback_tokens;
    for (int byte = 0; byte < 256; byte++)
        if (tokens[byte] == PM_NO_ID && model->byte_tokens[byte] == PM_NO_ID &&
            occurs_in_utf8(byte))
            return false;
    return true;
}

void pm_model_scratch_release(pm_model_scratch *scratch)
{
    pm_buffer_free(&scratch->spelling);
    free(scratch->symbols.ids.items);
    free(scratch->symbols.offsets.items);
    pm_merger_release(&scratch->merger);
    free(scratch->paths.items);
}

pm_status pm_model_encode(const pm_model *model, pm_model_scratch *scratch, pm_words words,
                          pm_tokens *tokens, size_t *ends, pm_error *error)
{
    size_t size = 0;
    for (size_t i = 0; i < words.count; i++)
        size += words.bytes[i].end - words.bytes[i].start;
    if (size >= MAX_WORD_SIZE)
        return PM_FAIL(error, PM_ERR_LIMIT, "a word of the text passes the limit of 1 GiB");
    if (model->kind == PM_MODEL_BPE)
        return pm_allocated(pm_bpe_encode(model, scratch, words, tokens, ends), error);
    for (size_t i = 0; i < words.count; ends[i++] = tokens->ids.count)
        PM_TRY(pm_unigram_encode(model, scratch, words.text, words.bytes[i], tokens, error));
    return PM_OK;
}
