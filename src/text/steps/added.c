#include "text/steps/added.h"

#include "text/steps/ascii.h"

static const uint8_t *content_of(const pm_added_token *token)
{
    return (const uint8_t *)token->content.data;
}

static int compare_contents(const void *a, const void *b)
{
    const pm_buffer *x = &((const pm_added_token *)a)->content;
    const pm_buffer *y = &((const pm_added_token *)b)->content;
    const int order = memcmp(x->data, y->data, PM_MIN(x->size, y->size));
    return order ? order : (x->size > y->size) - (x->size < y->size);
}

bool pm_added_set_add(pm_added_set *set, pm_added_token token, pm_slice content)
{
    if (pm_buffer_put(&token.content, content) && PM_PUSH(set->tokens, token))
        return true;
    pm_buffer_free(&token.content);
    return false;
}

const pm_added_token *pm_added_set_finish(pm_added_set *set)
{
    pm_added_token *tokens = set->tokens.items;
    if (set->tokens.count > 1)
        qsort(tokens, set->tokens.count, sizeof *tokens, compare_contents);
    for (size_t i = 0; i < set->tokens.count; i++) {
        if (i > 0 && compare_contents(&tokens[i - 1], &tokens[i]) == 0)
            return &tokens[i];
        const uint8_t *content = content_of(&tokens[i]);
        if (i == 0 || content[0] != content_of(&tokens[i - 1])[0])
            set->initials[set->n_initials++] = content[0];
        if (tokens[i].content.size > 1)
            pm_byte_pairs_add(&set->openings, content[0], content[1]);
        else
            memset(set->openings.bits[content[0]], 0xFF, sizeof *set->openings.bits);
    }
    return NULL;
}

void pm_added_set_release(pm_added_set *set)
{
    for (size_t i = 0; i < set->tokens.count; i++)
        pm_buffer_free(&set->tokens.items[i].content);
    free(set->tokens.items);
}

/* A mask of the block's bytes that might be initials. Most sets have only a few. */
static uint64_t find_initials(const pm_added_set *set, const uint8_t *block)
{
    enum { FEW = 8 };
    if (set->n_initials > FEW)
        return UINT64_MAX;
    uint64_t mask = 0;
    for (size_t i = 0; i < set->n_initials; i++)
        mask |= pm_bytes_between(block, set->initials[i], set->initials[i]);
    return mask;
}

/* The first offset from `at` on where a token might start, or else that of the last byte. */
static size_t next_opening(const pm_added_set *set, pm_slice text, size_t at)
{
    const size_t last = text.size - 1;
    for (; at < last; at += PM_ASCII_BLOCK) {
        uint8_t padded[PM_ASCII_BLOCK];
        uint64_t rest = find_initials(set, pm_block_at(text, at, padded));
        for (; rest; rest &= rest - 1) {
            const size_t start = at + (size_t)__builtin_ctzll(rest);
            if (start >= last || pm_byte_pairs_have(&set->openings, pm_bytes(text)[start],
                                                    pm_bytes(text)[start + 1]))
                return PM_MIN(start, last);
        }
    }
    return last;
}

/* The first of tokens `low` to `high` whose byte at `depth` is at least `byte`. */
static size_t lower_bound(const pm_added_token *tokens, size_t low, size_t high, size_t depth,
                          int byte)
{
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (content_of(&tokens[middle])[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Walks the sorted tokens as one would a trie. */
static const pm_added_token *longest_prefix(const pm_added_set *set, pm_slice text)
{
    const pm_added_token *tokens = set->tokens.items, *longest = NULL;
    size_t low = 0, high = set->tokens.count;
    for (size_t depth = 0; depth < text.size && low < high; depth++) {
        const uint8_t byte = pm_bytes(text)[depth];
        if (content_of(&tokens[low])[depth] != byte)
            low = lower_bound(tokens, low, high, depth, byte);
        if (content_of(&tokens[high - 1])[depth] != byte)
            high = lower_bound(tokens, low, high, depth, byte + 1);
        if (low < high && tokens[low].content.size == depth + 1)
            longest = &tokens[low++];
    }
    return longest;
}

static uint32_t code_at(pm_slice text, size_t at)
{
    return pm_char_at(text.data + pm_utf8_start(text, at)).code;
}

static bool touches_word(const pm_unicode *unicode, pm_slice text, pm_byte_range bytes)
{
    return (bytes.start > 0 &&
            pm_properties(unicode, code_at(text, bytes.start - 1)) & PM_IS_WORD) ||
           (bytes.end < text.size && pm_properties(unicode, code_at(text, bytes.end)) & PM_IS_WORD);
}

static bool is_swallowed(const pm_added_set *set, const pm_unicode *unicode, uint32_t code)
{
    return pm_is_in(unicode, code, PM_SPACES) && (code < 0x80 || !set->as_llama_cpp);
}

/* `taken` is the end of the last match, which may lie past this one if it swallowed spaces. */
static pm_byte_range swallow_spaces(const pm_added_set *set, const pm_added_token *token,
                                    const pm_unicode *unicode, pm_slice text, pm_byte_range bytes,
                                    size_t taken)
{
    if (token->lstrip) {
        while (bytes.start > taken && is_swallowed(set, unicode, code_at(text, bytes.start - 1)))
            bytes.start--;
        bytes.start = PM_MAX(bytes.start, taken);
    }
    if (token->rstrip) {
        bytes.end = PM_MAX(bytes.end, taken);
        while (bytes.end < text.size && is_swallowed(set, unicode, code_at(text, bytes.end)))
            bytes.end++;
    }
    return bytes;
}

/* Finds the size of the longest token in the text, and moves on to the first of that size. */
static void seek_longest(const pm_added_set *set, pm_added_search *search)
{
    const pm_slice text = search->text;
    search->at = text.size;
    for (size_t at = 0; set->tokens.count > 0 && at < text.size; at++) {
        at = next_opening(set, text, at);
        const pm_added_token *token = longest_prefix(set, pm_slice_after(text, at));
        if (token && token->content.size > search->size) {
            search->size = token->content.size;
            search->at = at;
        }
    }
}

const pm_added_token *pm_added_next(const pm_added_set *set, const pm_unicode *unicode,
                                    pm_added_search *search)
{
    const pm_slice text = search->text;
    if (set->as_llama_cpp && search->at == 0)
        seek_longest(set, search);
    while (set->tokens.count > 0 && search->at < text.size) {
        const size_t start = next_opening(set, text, search->at);
        const pm_added_token *token = longest_prefix(set, pm_slice_part(text, start, text.size));
        if (token && token->content.size < search->size)
            token = NULL;
        search->at = start + (token ? token->content.size : 1);
        pm_byte_range bytes = {start, search->at};
        if (!token || (token->single_word && touches_word(unicode, text, bytes)))
            continue;
        bytes = swallow_spaces(set, token, unicode, text, bytes, search->bytes.end);
        if (bytes.start < bytes.end) {
            search->bytes = bytes;
            search->at = set->as_llama_cpp ? bytes.end : search->at;
            return token;
        }
    }
    return NULL;
}
