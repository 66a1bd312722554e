#include "text/models/bpe.h"

#include "text/unicode/byte_level.h"
#include "text/unicode/properties.h"

/* Whether the model reads a space as this character. */
static bool is_space(const pm_model *model, pm_slice character)
{
    const int32_t space = model->byte_tokens[' '];
    return space != PM_NO_ID &&
           pm_slice_equal(character, pm_vocabulary_spelling(&model->vocabulary, space));
}

static void add_seam(const pm_model *model, pm_slice left, pm_slice right, pm_byte_pairs *seams)
{
    left = pm_slice_after(left, pm_utf8_start(left, left.size - 1));
    right.size = pm_char_at(right.data).size;
    const uint8_t before = pm_bytes(left)[left.size - 1], after = pm_bytes(right)[right.size - 1];
    const uint8_t or_before = is_space(model, left) ? ' ' : before;
    const uint8_t or_after = is_space(model, right) ? ' ' : after;
    pm_byte_pairs_add(seams, before, after);
    pm_byte_pairs_add(seams, before, or_after);
    pm_byte_pairs_add(seams, or_before, after);
    pm_byte_pairs_add(seams, or_before, or_after);
}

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
        add_seam(model, pm_vocabulary_spelling(&model->vocabulary, merge.left),
                 pm_vocabulary_spelling(&model->vocabulary, merge.right), merge_seams);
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

/* The same, where each byte is one. */
static bool find_byte_symbols(const pm_model *model, pm_slice word, pm_tokens *symbols)
{
    if (!PM_GROW(symbols->ids, symbols->ids.count + word.size))
        return false;
    int32_t *ids = symbols->ids.items + symbols->ids.count;
    for (size_t i = 0; i < word.size; i++)
        ids[i] = model->byte_tokens[pm_bytes(word)[i]];
    symbols->ids.count += word.size;
    return true;
}

/* A word that is to be taken whole becomes one symbol. */
static bool add_symbols(const pm_model *model, pm_model_scratch *scratch, pm_slice text,
                        pm_byte_range word)
{
    pm_tokens *symbols = &scratch->symbols;
    const pm_slice bytes = pm_slice_part(text, word.start, word.end);
    if (model->ignore_merges || (model->whole_newlines && bytes.data[0] == '\n')) {
        int32_t id;
        if (!find_whole_word(model, &scratch->spelling, bytes, &id))
            return false;
        if (id != PM_NO_ID)
            return pm_tokens_push(symbols, id, word);
    }
    return model->has_every_byte && !symbols->with_offsets
               ? find_byte_symbols(model, bytes, symbols)
               : find_symbols(model, text, word, symbols);
}

/* Appends merged tokens `first` up to `last`, with their offsets and without the gaps. */
static bool add_tokens(const pm_model_scratch *scratch, size_t first, size_t last,
                       pm_tokens *tokens)
{
    const pm_merger *merger = &scratch->merger;
    const pm_byte_range *offsets = scratch->symbols.offsets.items;
    for (size_t i = first; i < last; i++) {
        pm_byte_range bytes = {0};
        if (tokens->with_offsets) {
            bytes.start = offsets[i > 0 ? merger->ends.items[i - 1] : 0].start;
            bytes.end = offsets[merger->ends.items[i] - 1].end;
        }
        const int32_t id = merger->tokens.items[i];
        if (id != PM_GAP_ID && !pm_tokens_push(tokens, id, bytes))
            return false;
    }
    return true;
}

bool pm_bpe_encode(const pm_model *model, pm_model_scratch *scratch, pm_words words,
                   pm_tokens *tokens, size_t *ends)
{
    pm_tokens *symbols = &scratch->symbols;
    pm_merger *merger = &scratch->merger;
    uint32_t word_ends[PM_WORD_BATCH];
    symbols->ids.count = symbols->offsets.count = 0;
    symbols->with_offsets = tokens->with_offsets;
    for (size_t i = 0; i < words.count; word_ends[i++] = (uint32_t)symbols->ids.count)
        if (!add_symbols(model, scratch, words.text, words.bytes[i]))
            return false;
    if (!PM_GROW(symbols->ids, symbols->ids.count + PM_SYMBOLS_SLACK) ||
        !pm_merge_words(merger, &model->pairs,
                        (pm_symbol_words){symbols->ids.items, word_ends, words.count}))
        return false;

    if (tokens->with_offsets || model->unknown == PM_GAP_ID) {
        for (size_t i = 0; i < words.count; ends[i++] = tokens->ids.count)
            if (!add_tokens(scratch, i > 0 ? word_ends[i - 1] : 0, word_ends[i], tokens))
                return false;
        return true;
    }
    const size_t first = tokens->ids.count;
    if (!PM_GROW(tokens->ids, first + merger->tokens.count))
        return false;
    memcpy(tokens->ids.items + first, merger->tokens.items, merger->tokens.count * sizeof(int32_t));
    tokens->ids.count += merger->tokens.count;
    for (size_t i = 0; i < words.count; i++)
        ends[i] = first + word_ends[i];
    return true;
}
