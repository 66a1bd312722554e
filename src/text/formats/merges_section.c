/* The merges of a BPE model in tokenizer.json. */
#include "text/formats/tokenizer_json.h"

static pm_status refuse_absent(const pm_loader *loader, const pm_value *merge, const char *what,
                               pm_slice spelling)
{
    return PM_LOAD_FAIL(loader, merge, PM_ERR_FORMAT, "the merge's %s %s is not in the vocabulary",
                        what, pm_quote(spelling).text);
}

/* A merge is written "a b" or ["a", "b"]. */
static bool take_apart(const pm_loader *loader, const pm_value *merge, pm_slice parts[2])
{
    if (merge->type == PM_VALUE_ARRAY) {
        if (merge->size != 2 || merge[1].type != PM_VALUE_STRING ||
            merge[2].type != PM_VALUE_STRING)
            return false;
        parts[0] = pm_load_text(loader, merge + 1);
        parts[1] = pm_load_text(loader, merge + 2);
    } else {
        if (merge->type != PM_VALUE_STRING)
            return false;
        const pm_slice text = pm_load_text(loader, merge);
        const char *space = memchr(text.data, ' ', text.size);
        if (!space)
            return false;
        parts[0] = pm_slice_part(text, 0, (size_t)(space - text.data));
        parts[1] = pm_slice_part(text, parts[0].size + 1, text.size);
        if (memchr(parts[1].data, ' ', parts[1].size))
            return false;
    }
    return parts[0].size > 0 && parts[1].size > 0;
}

/* Merges are read a batch at a time, so that their parts can be looked up together. */
enum { BATCH_SIZE = PM_VOCABULARY_BATCH / 2 };

typedef struct merge_batch {
    size_t count;
    const pm_value *places[BATCH_SIZE];
    pm_slice parts[2 * BATCH_SIZE];
    pm_buffer joined;
} merge_batch;

static bool is_spelled_by(const pm_vocabulary *vocabulary, int32_t id, const pm_slice parts[2])
{
    if (!pm_vocabulary_has(vocabulary, id))
        return false;
    const pm_slice whole = pm_vocabulary_spelling(vocabulary, id);
    return whole.size == parts[0].size + parts[1].size && pm_slice_has_prefix(whole, parts[0]) &&
           pm_slice_equal(pm_slice_after(whole, parts[0].size), parts[1]);
}

/* In most files a merge makes the token that the merge before it made, or the next one. */
static pm_status find_result(const pm_loader *loader, merge_batch *batch, size_t index, int32_t *id)
{
    const pm_vocabulary *vocabulary = &loader->tokenizer->model.vocabulary;
    const pm_slice *parts = &batch->parts[2 * index];
    *id = loader->merges.count > 0 ? loader->merges.items[loader->merges.count - 1].result : 0;
    if (is_spelled_by(vocabulary, *id, parts) || is_spelled_by(vocabulary, ++*id, parts))
        return PM_OK;
    pm_buffer *joined = &batch->joined;
    joined->size = 0;
    PM_TRY(pm_allocated(pm_buffer_put(joined, parts[0]) && pm_buffer_put(joined, parts[1]),
                        loader->error));
    *id = pm_vocabulary_find(vocabulary, pm_buffer_slice(joined));
    return *id != PM_NO_ID
               ? PM_OK
               : refuse_absent(loader, batch->places[index], "result", pm_buffer_slice(joined));
}

static pm_status finish_batch(pm_loader *loader, merge_batch *batch)
{
    int32_t ids[2 * BATCH_SIZE];
    pm_vocabulary_find_each(&loader->tokenizer->model.vocabulary, batch->parts, 2 * batch->count,
                            ids);
    for (size_t i = 0; i < batch->count; i++) {
        pm_merge merge = {ids[2 * i], ids[2 * i + 1], .rank = (uint32_t)loader->merges.count};
        if (merge.left == PM_NO_ID || merge.right == PM_NO_ID)
            return refuse_absent(loader, batch->places[i], "part",
                                 batch->parts[2 * i + (merge.left != PM_NO_ID)]);
        PM_TRY(find_result(loader, batch, i, &merge.result));
        loader->merges.items[loader->merges.count++] = merge;
    }
    batch->count = 0;
    return PM_OK;
}

static pm_status read_batches(pm_loader *loader, const pm_value *merges, merge_batch *batch)
{
    PM_EACH_ELEMENT (merge, merges) {
        if (merge->type == PM_VALUE_STRING &&
            pm_slice_starts(pm_load_text(loader, merge), "#version"))
            continue; /* The heading of merges.txt. */
        if (!take_apart(loader, merge, &batch->parts[2 * batch->count]))
            return PM_LOAD_FAIL(loader, merge, PM_ERR_FORMAT, "a merge must name two tokens");
        batch->places[batch->count] = merge;
        if (++batch->count == BATCH_SIZE)
            PM_TRY(finish_batch(loader, batch));
    }
    return finish_batch(loader, batch);
}

pm_status pm_load_merges(pm_loader *loader, const pm_value *section)
{
    const pm_value *merges;
    PM_TRY(pm_load_required(loader, section, "merges", PM_VALUE_ARRAY, &merges));
    if (merges->size >= PM_NO_RANK)
        return PM_LOAD_FAIL(loader, merges, PM_ERR_LIMIT, "the merges pass the limit of 2^24");
    PM_TRY(pm_allocated(PM_TABLE_RESERVE(loader->merges, merges->size + 1), loader->error));
    merge_batch batch = {0};
    const pm_status status = read_batches(loader, merges, &batch);
    pm_buffer_free(&batch.joined);
    PM_TRY(status);
    return pm_pairs_build(&loader->tokenizer->model.pairs, loader->merges.items,
                          loader->merges.count, loader->error);
}
