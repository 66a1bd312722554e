/* The "model" section of tokenizer.json, where it is Unigram. */
#include "base/float_mode.h"
#include "text/formats/tokenizer_json.h"
#include "text/models/unigram.h"

#include <math.h>

static double power_of_ten(long exponent)
{
    enum { LAST_EXACT = 22 };
    if (exponent > LAST_EXACT) {
        char text[32];
        snprintf(text, sizeof text, "1e%ld", exponent);
        return strtod(text, NULL);
    }
    double power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

/*
 * A JSON number as `tokenizers` reads it: the digits that fit in 64 bits, scaled by a power of ten.
 * That often misses the nearest double, and the last bit decides between spellings that tie.
 */
static double parse_score(pm_slice number)
{
    enum { FAR_OUT_OF_RANGE = 1 << 28 };
    const char *at = number.data, *end = pm_slice_end(number);
    const double sign = *at == '-' ? -1 : 1;
    uint64_t digits = 0;
    long exponent = 0;
    bool is_fraction = false, is_full = false;
    for (; at < end && *at != 'e' && *at != 'E'; at++) {
        is_fraction |= *at == '.';
        if (!pm_is_digit(*at))
            continue;
        const uint64_t digit = (uint64_t)(*at - '0');
        is_full |= digits > (UINT64_MAX - digit) / 10;
        digits = is_full ? digits : digits * 10 + digit;
        exponent += (long)is_full - (long)is_fraction;
    }
    long written = 0;
    for (const char *next = at; next < end; next++)
        if (pm_is_digit(*next) && written < FAR_OUT_OF_RANGE)
            written = written * 10 + *next - '0';
    exponent += at < end && at[1] == '-' ? -written : written;
    if (digits == 0)
        return 0;
    return sign * (exponent < 0 ? (double)digits / power_of_ten(-exponent)
                                : (double)digits * power_of_ten(exponent));
}

/* An entry is [token, score], and its place in the list is its id. */
static pm_status read_entry(pm_loader *loader, const pm_value *pair)
{
    pm_model *model = &loader->tokenizer->model;
    if (pair->type != PM_VALUE_ARRAY || pair->size != 2 || pair[1].type != PM_VALUE_STRING ||
        pair[2].type != PM_VALUE_NUMBER)
        return PM_LOAD_FAIL(loader, pair, PM_ERR_FORMAT,
                            "each entry of a Unigram vocab must be a token and its score");
    const pm_slice spelling = pm_load_text(loader, pair + 1);
    const double score = parse_score(pm_load_text(loader, pair + 2));
    if (spelling.size > PM_MAX_UNIGRAM_TOKEN_SIZE)
        return PM_LOAD_FAIL(loader, pair, PM_ERR_LIMIT, "a token passes the limit of %d bytes",
                            PM_MAX_UNIGRAM_TOKEN_SIZE);
    if (!isfinite(score))
        return PM_LOAD_FAIL(loader, pair + 2, PM_ERR_FORMAT, "the score is out of range");

    const int32_t id = (int32_t)model->scores.count;
    pm_vocabulary_entry *entry = pm_vocabulary_add(&model->vocabulary, spelling, id);
    PM_TRY(pm_allocated(entry && pm_trie_add(&model->trie, spelling, id) &&
                            PM_PUSH(model->scores, score),
                        loader->error));
    entry->in_model = true;
    model->lowest_score = id == 0 ? score : PM_MIN(model->lowest_score, score);
    return PM_OK;
}

static pm_status read_entries(pm_loader *loader, const pm_value *tokens)
{
    const uint64_t host_mode = pm_float_mode();
    pm_set_float_mode(PM_DEFAULT_FLOAT_MODE);
    pm_status status = PM_OK;
    PM_EACH_ELEMENT (pair, tokens)
        if (status == PM_OK)
            status = read_entry(loader, pair);
    pm_set_float_mode(host_mode);
    return status;
}

static pm_status read_unknown(pm_loader *loader, const pm_value *section)
{
    pm_model *model = &loader->tokenizer->model;
    const pm_value *id = pm_value_find(loader->document, section, "unk_id");
    model->unknown = PM_NO_ID;
    if (!id)
        return PM_OK;
    PM_TRY(pm_load_id(loader, id, &model->unknown));
    if (!pm_vocabulary_has(&model->vocabulary, model->unknown))
        return PM_LOAD_FAIL(loader, id, PM_ERR_FORMAT, "the unk_id is not in the vocabulary");
    return pm_load_record(loader, "unk_id", pm_load_text(loader, id));
}

pm_status pm_load_unigram(pm_loader *loader, const pm_value *root, const pm_value *section)
{
    pm_model *model = &loader->tokenizer->model;
    const pm_value *tokens;
    model->kind = PM_MODEL_UNIGRAM;
    PM_TRY(pm_load_required(loader, section, "vocab", PM_VALUE_ARRAY, &tokens));
    if (tokens->size == 0)
        return PM_LOAD_FAIL(loader, tokens, PM_ERR_FORMAT, "the Unigram vocab is empty");
    PM_TRY(pm_load_prepare_vocabulary(loader, root, tokens));
    PM_TRY(read_entries(loader, tokens));
    PM_TRY(read_unknown(loader, section));
    PM_TRY(pm_load_flag(loader, section, "byte_fallback", &model->byte_fallback));
    return pm_load_record(
        loader, "scores",
        (pm_slice){(const char *)model->scores.items, model->scores.count * sizeof(double)});
}
