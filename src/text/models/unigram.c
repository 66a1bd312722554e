#include "text/models/unigram.h"

#include "base/float_mode.h"
#include "text/unicode/properties.h"

/* An unknown character scores this far below the worst token. */
enum { UNKNOWN_PENALTY = 10 };

/* The best way known to spell a word up to one of its bytes, by its last token. */
typedef struct pm_unigram_path {
    double score;
    int32_t token;
    uint32_t size; /* Of the token, or 0 while no way is known. */
} path;

/* A stretch of the word, up to the latest character, that some token starts with. */
typedef struct stretch {
    uint32_t node, start;
} stretch;

/* On a tie the first offer stands, which has the longest last token. */
static inline void offer(path *best, path candidate)
{
    if (best->size == 0 || candidate.score > best->score)
        *best = candidate;
}

/*
 * Extends each stretch by the character at `at`, and finds the best path to the end of that.
 * Returns how many stretches go on. Their searches do not wait for each other's memory.
 */
static inline size_t advance(const pm_model *model, uint32_t at, pm_char c, stretch *stretches,
                             size_t count, path *paths)
{
    const uint32_t end = at + c.size;
    stretches[count++] = (stretch){PM_TRIE_ROOT, at};
    path best = {0};
    size_t kept = 0;
    int32_t token = PM_NO_ID;
    for (size_t i = 0; i < count; i++) {
        const pm_trie_edge *edge = pm_trie_find(&model->trie, stretches[i].node, c.code);
        const uint32_t start = stretches[i].start;
        stretches[kept] = (stretch){edge->child, start};
        kept += edge->child != PM_TRIE_ROOT;
        token = edge->child != PM_TRIE_ROOT ? edge->token : PM_NO_ID;
        if (token != PM_NO_ID)
            offer(&best,
                  (path){paths[start].score + model->scores.items[token], token, end - start});
    }
    if (token == PM_NO_ID) /* The last stretch was the character alone. */
        offer(&best, (path){paths[at].score + (model->lowest_score - UNKNOWN_PENALTY),
                            model->unknown, c.size});
    paths[end] = best;
    return kept;
}

/* Viterbi's search. Many spellings tie but for rounding, so the host's mode must not reach it. */
static void find_paths(const pm_model *model, pm_slice word, path *paths)
{
    const uint64_t host_mode = pm_float_mode();
    if (host_mode != PM_DEFAULT_FLOAT_MODE)
        pm_set_float_mode(PM_DEFAULT_FLOAT_MODE);
    stretch stretches[PM_MAX_UNIGRAM_TOKEN_SIZE + 1];
    size_t count = 0;
    paths[0] = (path){0};
    for (uint32_t at = 0; at < word.size;) {
        const pm_char c = pm_char_at(word.data + at);
        count = advance(model, at, c, stretches, count, paths);
        at += c.size;
    }
    if (host_mode != PM_DEFAULT_FLOAT_MODE)
        pm_set_float_mode(host_mode);
}

/* Moves each token of the best path from the place where it ends to the one where it starts. */
static void turn_around(path *paths, size_t end)
{
    for (path last = paths[end]; end > 0;) {
        end -= last.size;
        const path before = paths[end];
        paths[end] = last;
        last = before;
    }
}

/* As in `tokenizers`, a run of unknowns that happens to spell a token becomes that token. */
static pm_status push_unknown(const pm_model *model, pm_slice text, pm_byte_range run,
                              pm_tokens *tokens, pm_error *error)
{
    const pm_slice spelling = pm_slice_part(text, run.start, run.end);
    if (model->unknown == PM_NO_ID)
        return PM_FAIL(error, PM_ERR_TOKEN, "the tokenizer has no token for %s, and no unk_id",
                       pm_quote(spelling).text);
    const int32_t id = pm_vocabulary_find_in_model(&model->vocabulary, spelling);
    if (id != PM_NO_ID || !pm_model_has_fallback(model, spelling))
        return pm_allocated(pm_tokens_push(tokens, id != PM_NO_ID ? id : model->unknown, run),
                            error);
    for (size_t at = run.start; at < run.end; at++) {
        const size_t start = pm_utf8_start(text, at);
        const pm_byte_range character = {start, start + pm_char_at(text.data + start).size};
        const int32_t fallback = model->fallback_tokens[pm_bytes(text)[at]];
        PM_TRY(pm_allocated(pm_tokens_push(tokens, fallback, character), error));
    }
    return PM_OK;
}

pm_status pm_unigram_encode(const pm_model *model, pm_model_scratch *scratch, pm_slice text,
                            pm_byte_range word, pm_tokens *tokens, pm_error *error)
{
    const size_t size = word.end - word.start;
    PM_TRY(pm_allocated(PM_GROW(scratch->paths, size + 1), error));
    path *paths = scratch->paths.items;
    find_paths(model, pm_slice_part(text, word.start, word.end), paths);
    turn_around(paths, size);

    for (size_t start = 0, end; start < size; start = end) {
        const int32_t id = paths[start].token;
        end = start + paths[start].size;
        while (id == model->unknown && end < size && paths[end].token == id)
            end += paths[end].size;
        const pm_byte_range bytes = {word.start + start, word.start + end};
        PM_TRY(id == model->unknown ? push_unknown(model, text, bytes, tokens, error)
                                    : pm_allocated(pm_tokens_push(tokens, id, bytes), error));
    }
    return PM_OK;
}
