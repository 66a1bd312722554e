#include "text/models/bpe.h"

#include "text/unicode/properties.h"

bool pm_model_find_merge_seams(const pm_model *model, pm_byte_pairs *merge_seams)
{
    if (model->kind != PM_MODEL_BPE || model->byte_level || model->ignore_merges ||
        !pm_model_covers_everything(model))
        return false;
    if (model->whole_newlines)
        pm_byte_pairs_add(merge_seams, '\n', '\n');
    for (size_t i = 0; i < model->pairs.n_slots; i++) {
        const pm_merge merge = model->pairs.slots[i];
        if (merge.rank == PM_NO_RANK)
            continue;
        if (pm_model_fallback_byte(model, merge.left) >= 0 ||
            pm_model_fallback_byte(model, merge.right) >= 0)
            return false;
        const pm_slice left = pm_vocabulary_spelling(&model->vocabulary, merge.left);
        const pm_slice right = pm_vocabulary_spelling(&model->vocabulary, merge.right);
        pm_byte_pairs_add(merge_seams, pm_bytes(left)[left.size - 1],
                          pm_bytes(right)[pm_char_at(right.data).size - 1]);
    }
    return true;
}

/* Sets `id` to the token that is the whole word, or to PM_NO_ID. False if memory ran out. */
static bool find_whole_word(const pm_model *model, pm_buffer *spelling, pm_slice word, int32_t *id)
{
    *id = PM_NO_ID;
    if (word.size > model->vocabulary.longest)
        return true;
    if (model->byte_level) {
        spelling->size = 0;
        if (!pm_buffer_reserve(spelling, 2 * word.size))
            return false;
        for (size_t i = 0; i < word.size; i++)
            spelling->size +=
                pm_byte_level_spell(pm_bytes(word)[i], spelling->data + spelling->size);
        word = pm_buffer_slice(spelling);
    }
    *id = pm_vocabulary_find_in_model(&model->vocabulary, word);
    return true;
}

/* Emits the unknown characters in `waiting`, if there are any. */
static bool flush_unknown(const pm_model *model, pm_byte_range *waiting, pm_tokens *symbols)
{
    if (waiting->start == waiting->end)
        return true;
    const pm_byte_range bytes = *waiting;
    waiting->start = waiting->end;
    return pm_tokens_push(symbols, model->unknown, bytes);
}

/* Handles a character that is no token. As in `tokenizers`, its bytes overtake `waiting`. */
static bool push_missing(const pm_model *model, pm_slice text, pm_byte_range bytes,
                         pm_byte_range *waiting, pm_tokens *symbols)
{
    char spelled[2];
    const pm_slice character =
        model->byte_level
            ? (pm_slice){spelled, pm_byte_level_spell(pm_bytes(text)[bytes.start], spelled)}
            : pm_slice_part(text, bytes.start, bytes.end);
    if (pm_model_has_fallback(model, character)) {
        for (size_t i = 0; i < character.size; i++)
            if (!pm_tokens_push(symbols, model->fallback_tokens[pm_bytes(character)[i]], bytes))
                return false;
        return true;
    }
    if (model->unknown == PM_NO_ID)
        return true;
    if (!model->fuse_unknown && !flush_unknown(model, waiting, symbols))
        return false;
    if (waiting->start == waiting->end)
        waiting->start = bytes.start;
    waiting->end = bytes.end;
    return true;
}

/* Lists the tokens that merging starts from. */
static bool find_symbols(const pm_model *model, pm_slice text, pm_byte_range word,
                         pm_tokens *symbols)
{
    pm_byte_range waiting = {0};
    for (pm_byte_range bytes = {word.start, word.start}; bytes.end < word.end;) {
        const char *first = text.data + bytes.end;
        const size_t size = model->byte_level ? 1 : pm_char_at(first).size;
        bytes = (pm_byte_range){bytes.end, bytes.end + size};
        const int32_t id =
            size == 1 ? model->byte_tokens[(uint8_t)*first]
                      : pm_vocabulary_find_in_model(&model->vocabulary, (pm_slice){first, size});
        if (id == PM_NO_ID) {
            if (!push_missing(model, text, bytes, &waiting, symbols))
                return false;
        } else if (!flush_unknown(model, &waiting, symbols) ||
                   !pm_tokens_push(symbols, id, bytes)) {
            return false;
        }
    }
    return flush_unknown(model, &waiting, symbols);
}

bool pm_bpe_encode(const pm_model *model, pm_model_scratch *scratch, pm_slice text,
                   pm_byte_range word, pm_tokens *tokens)
{
    if (model->ignore_merges || (model->whole_newlines && text.data[word.start] == '\n')) {
        int32_t id;
        if (!find_whole_word(model, &scratch->spelling, pm_slice_part(text, word.start, word.end),
                             &id))
            return false;
        if (id != PM_NO_ID)
            return pm_tokens_push(tokens, id, word);
    }

    pm_tokens *symbols = &scratch->symbols;
    pm_merger *merger = &scratch->merger;
    symbols->ids.count = symbols->offsets.count = 0;
    symbols->with_offsets = tokens->with_offsets;
    if (!find_symbols(model, text, word, symbols) ||
        !pm_merge_symbols(merger, &model->pairs, symbols->ids.items, symbols->ids.count))
        return false;

    for (size_t i = 0, first = 0; i < merger->tokens.count; first = merger->ends.items[i++]) {
        pm_byte_range bytes = {0};
        if (tokens->with_offsets) {
            bytes.start = symbols->offsets.items[first].start;
            bytes.end = symbols->offsets.items[merger->ends.items[i] - 1].end;
        }
        const int32_t id = merger->tokens.items[i];
        if (id != PM_GAP_ID && !pm_tokens_push(tokens, id, bytes))
            return false;
    }
    return true;
}
