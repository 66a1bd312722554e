#include "text/steps/charsmap.h"

#include "text/steps/ascii.h"
#include "text/steps/graphemes.h"
#include "text/unicode/byte_pairs.h"

#include <openssl/evp.h>

enum { LONGEST_KEY = 5, BLOCK = 256 };

/*
 * The keys are a double-array trie in the layout of Darts-clone. A node's children share a block of
 * units, each at the node's base xor its byte. The unit at the base holds the node's value.
 */
struct pm_charsmap {
    uint32_t *units; /* Whole blocks. */
    size_t n_units;
    pm_buffer bytes;        /* The decoded map: the size of the trie, the trie, the replacements. */
    pm_slice replacements;  /* Each ends with NUL. */
    pm_byte_pairs openings; /* What a match can start with. */
    bool keeps_printable;   /* No match lies within printable ASCII. */
};

static const uint32_t value_flag = 1u << 31;

/* No byte equals the label of a unit that holds a value. */
static uint32_t label_of(uint32_t unit)
{
    return unit & (value_flag | 0xFF);
}

static bool ends_key(const pm_charsmap *map, uint32_t node)
{
    return map->units[node] >> 8 & 1;
}

static uint32_t base_of(const pm_charsmap *map, uint32_t node)
{
    const uint32_t unit = map->units[node];
    return node ^ (unit >> 10 << (unit & 1 << 9 ? 8 : 0));
}

static uint32_t value_of(const pm_charsmap *map, uint32_t node)
{
    return map->units[base_of(map, node)] & ~value_flag;
}

/* Moves to the child by `byte`, if there is one. No key holds NUL. */
static bool descend(const pm_charsmap *map, uint32_t *node, uint8_t byte)
{
    *node = base_of(map, *node) ^ byte;
    return byte != 0 && label_of(map->units[*node]) == byte;
}

/* The size of the shortest key that `text` starts with, or 0. */
static size_t find_key(const pm_charsmap *map, pm_slice text, uint32_t *node)
{
    *node = 0;
    for (size_t at = 0;
         at < PM_MIN(text.size, LONGEST_KEY) && descend(map, node, pm_bytes(text)[at]); at++)
        if (ends_key(map, *node))
            return at + 1;
    return 0;
}

/* The first character from `at` on where a key might start, or the size. */
static size_t next_opening(const pm_charsmap *map, pm_slice text, size_t at)
{
    for (; at < text.size; at += PM_ASCII_BLOCK) {
        uint8_t padded[PM_ASCII_BLOCK];
        const uint8_t *block = pm_block_at(text, at, padded);
        const uint64_t kept = map->keeps_printable ? pm_bytes_between(block, ' ', '~') : 0;
        const uint64_t starts = ~(pm_bytes_between(block, 0x80, 0xBF) | pm_past_end(text, at));
        for (uint64_t rest = starts & ~(kept & kept >> 1); rest; rest &= rest - 1) {
            const size_t start = at + (size_t)__builtin_ctzll(rest);
            const uint8_t next = start + 1 < text.size ? pm_bytes(text)[start + 1] : 0;
            if (pm_byte_pairs_have(&map->openings, pm_bytes(text)[start], next))
                return start;
        }
    }
    return text.size;
}

/* The size of the grapheme at `at` if it is no longer than a key, or else of one character. */
static size_t size_to_look_up(pm_slice text, size_t at)
{
    const size_t first_size = pm_char_at(text.data + at).size;
    size_t end = at + first_size;
    while (end - at <= LONGEST_KEY && !pm_is_grapheme_boundary(text, end))
        end += pm_char_at(text.data + end).size;
    const size_t size = end - at;
    return size > first_size && size <= LONGEST_KEY && pm_is_grapheme_boundary(text, at)
               ? size
               : first_size;
}

/* What move_head_for_deletion needs to know of the edits so far. */
typedef struct progress {
    size_t n_deleted;  /* Bytes, from the very start. */
    size_t last_end;   /* Of the latest edit. */
    size_t extra_size; /* Of its last character, if it gave more characters than it took. */
} progress;

/*
 * Keeps `head` in step with the offsets of `tokenizers`, which a deletion shifts in two ways:
 * - If the first character just became several, the last of those moves to the deleted bytes.
 * - If nothing has been written yet, each deleted character makes one more count as the first.
 */
static void move_head_for_deletion(pm_revision *revision, progress *so_far, pm_byte_range deleted)
{
    pm_piece *input = &revision->input;
    if (deleted.start == input->head && deleted.start == so_far->last_end)
        revision->head -= so_far->extra_size;
    if (deleted.start != so_far->n_deleted || input->head == 0)
        return;
    for (size_t at = deleted.start; at < deleted.end && input->head < input->text.size;
         at += pm_char_at(input->text.data + at).size) {
        const size_t size = pm_char_at(input->text.data + input->head).size;
        input->head += size;
        revision->head += size;
    }
    so_far->n_deleted = deleted.end;
}

/*
 * The characters of `content` stem from those of `part` in turn. Any extra ones stem from the last,
 * and the size of the last of those is returned.
 */
static size_t replace_in_turn(pm_revision *revision, pm_slice part, pm_slice content)
{
    while (content.size > 0) {
        const pm_slice taken = {part.data, pm_char_at(part.data).size};
        const pm_slice given = {content.data, pm_char_at(content.data).size};
        if (taken.size == part.size || given.size == content.size)
            break;
        pm_revise(revision, taken, given, 0);
        part = pm_slice_after(part, taken.size);
        content = pm_slice_after(content, given.size);
    }
    pm_revise(revision, part, content, content.size);
    const size_t last = content.size > 0 ? pm_utf8_start(content, content.size - 1) : 0;
    return last > 0 ? content.size - last : 0;
}

void pm_charsmap_apply(const pm_charsmap *map, pm_revision *revision)
{
    const pm_slice text = revision->input.text;
    progress so_far = {0};
    for (size_t at = 0, size; (at = next_opening(map, text, at)) < text.size; at += size) {
        uint32_t node;
        const size_t key_size = find_key(map, pm_slice_after(text, at), &node);
        size = key_size ? size_to_look_up(text, at) : pm_char_at(text.data + at).size;
        if (key_size == 0 || key_size > size)
            continue;
        const pm_slice content = pm_slice_of(map->replacements.data + value_of(map, node));
        if (content.size == 0)
            move_head_for_deletion(revision, &so_far, (pm_byte_range){at, at + size});
        so_far.extra_size = replace_in_turn(revision, (pm_slice){text.data + at, size}, content);
        so_far.last_end = at + size;
        if (revision->editor->output.size > revision->input.max_size)
            return;
    }
}

static void find_openings(pm_charsmap *map)
{
    map->keeps_printable = true;
    for (int first = 0; first < 256; first++) {
        uint32_t node = 0;
        if (pm_utf8_is_continuation((uint8_t)first) || !descend(map, &node, (uint8_t)first))
            continue;
        for (int second = 0; second < 256; second++) {
            uint32_t child = node;
            if (!ends_key(map, node) && !descend(map, &child, (uint8_t)second))
                continue;
            pm_byte_pairs_add(&map->openings, (uint8_t)first, (uint8_t)second);
            map->keeps_printable &= PM_MIN(first, second) < ' ' || PM_MAX(first, second) > '~';
        }
    }
}

static pm_status damaged(pm_error *error, const char *cause)
{
    return PM_FAIL(error, PM_ERR_FORMAT, "the precompiled_charsmap is damaged: %s", cause);
}

static pm_status check_nodes(const pm_charsmap *map, pm_error *error)
{
    for (uint32_t node = 0; node < map->n_units; node++) {
        const uint32_t label = label_of(map->units[node]);
        if (node > 0 && (label == 0 || label > 0xFF))
            continue;
        if (base_of(map, node) >= map->n_units)
            return damaged(error, "a key leads out of it");
        if (ends_key(map, node) &&
            (value_of(map, node) > map->replacements.size ||
             pm_utf8_is_continuation(pm_bytes(map->replacements)[value_of(map, node)])))
            return damaged(error, "a key has no replacement");
    }
    return PM_OK;
}

/* Leaves a NUL after the bytes. */
static pm_status decode(pm_slice base64, pm_buffer *bytes, pm_error *error)
{
    uint8_t *room = (uint8_t *)pm_buffer_reserve(bytes, base64.size + 1);
    PM_TRY(pm_allocated(room != NULL, error));
    const int size = EVP_DecodeBlock(room, pm_bytes(base64), (int)base64.size);
    if (size < 0)
        return damaged(error, "it is not Base64");
    bytes->size = (size_t)size - PM_MIN((size_t)size, pm_slice_count(base64, '='));
    room[bytes->size] = 0;
    return PM_OK;
}

static uint32_t read_unit(const uint8_t *at)
{
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static pm_status take_apart(pm_charsmap *map, pm_error *error)
{
    const pm_slice bytes = pm_buffer_slice(&map->bytes);
    const size_t unit_size = sizeof *map->units;
    const size_t count = bytes.size < unit_size ? 0 : read_unit(pm_bytes(bytes)) / unit_size;
    if (count == 0 || count >= bytes.size / unit_size)
        return damaged(error, "it is cut short");
    map->replacements = pm_slice_after(bytes, (count + 1) * unit_size);
    if (pm_utf8_valid_prefix(map->replacements) < map->replacements.size)
        return damaged(error, "a replacement is not UTF-8");
    map->n_units = (count + BLOCK - 1) / BLOCK * BLOCK;
    map->units = calloc(map->n_units, unit_size);
    PM_TRY(pm_allocated(map->units != NULL, error));
    for (size_t i = 0; i < count; i++)
        map->units[i] = read_unit(pm_bytes(bytes) + (i + 1) * unit_size);
    return PM_OK;
}

pm_status pm_charsmap_parse(pm_slice base64, pm_charsmap **map, pm_error *error)
{
    *map = calloc(1, sizeof **map);
    PM_TRY(pm_allocated(*map != NULL, error));
    PM_TRY(decode(base64, &(*map)->bytes, error));
    PM_TRY(take_apart(*map, error));
    PM_TRY(check_nodes(*map, error));
    find_openings(*map);
    return PM_OK;
}

void pm_charsmap_destroy(pm_charsmap *map)
{
    if (!map)
        return;
    free(map->units);
    pm_buffer_free(&map->bytes);
    free(map);
}
