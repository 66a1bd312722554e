/* The components of the "pre_tokenizer" and "piece_normalizer" sections of tokenizer.json. */
#include "text/formats/step_sections.h"
#include "text/steps/delimiters.h"

static pm_status add_scanner(pm_loader *loader, const pm_value *place, pm_scan_fn *scan)
{
    pm_step *step;
    PM_TRY(pm_load_add_step(loader, place, PM_STEP_SPLIT, &step));
    step->split.scan = scan;
    return PM_OK;
}

/* Reads a string that must be one of `names`. Leaves `choice` as it is if the member is absent. */
static pm_status read_choice(pm_loader *loader, const pm_value *object, const char *key,
                             const char *const *names, size_t count, size_t *choice)
{
    const pm_value *value;
    PM_TRY(pm_load_optional(loader, object, key, PM_VALUE_STRING, &value));
    if (!value)
        return PM_OK;
    for (*choice = 0; *choice < count; ++*choice)
        if (pm_slice_is(pm_load_text(loader, value), names[*choice]))
            return PM_OK;
    return PM_LOAD_FAIL(loader, value, PM_ERR_UNSUPPORTED, "the %s %s is not supported", key,
                        pm_quote(pm_load_text(loader, value)).text);
}

static pm_status read_byte_level(pm_loader *loader, const pm_value *object)
{
    pm_model *model = &loader->tokenizer->model;
    if (model->byte_level) /* Only version 2.0 gets here with that. */
        return PM_LOAD_FAIL(loader, object, PM_ERR_UNSUPPORTED,
                            "the pre_tokenizer \"ByteLevel\" is not supported before a model "
                            "that has byte_level");
    bool add_space = true, use_regex = true;
    PM_TRY(pm_load_flag(loader, object, "add_prefix_space", &add_space));
    PM_TRY(pm_load_flag(loader, object, "use_regex", &use_regex));
    pm_load_pass_over(loader, object, "trim_offsets");
    model->byte_level = loader->leaves_bytes_to_model = true;
    if (add_space)
        PM_TRY(pm_load_add_rewrite(loader, object, PM_REWRITE_PREFIX, (pm_slice){0},
                                   pm_slice_of(" ")));
    return use_regex ? add_scanner(loader, object, pm_scanners[PM_SCAN_GPT2].scan) : PM_OK;
}

static pm_status read_digits(pm_loader *loader, const pm_value *object)
{
    bool single = false;
    PM_TRY(pm_load_flag(loader, object, "individual_digits", &single));
    return add_scanner(loader, object, single ? pm_scan_single_digits : pm_scan_digit_runs);
}

static pm_status read_behavior(pm_loader *loader, const pm_value *object, pm_behavior *behavior)
{
    static const char *const behaviors[] = {"Isolated", "Removed", "MergedWithPrevious",
                                            "MergedWithNext", "Contiguous"};
    size_t choice = PM_ISOLATED;
    PM_TRY(read_choice(loader, object, "behavior", behaviors, PM_COUNT(behaviors), &choice));
    *behavior = (pm_behavior)choice;
    return PM_OK;
}

static pm_status read_split(pm_loader *loader, const pm_value *object)
{
    pm_written_pattern pattern;
    pm_step *step;
    PM_TRY(pm_load_add_step(loader, object, PM_STEP_SPLIT, &step));
    PM_TRY(pm_load_pattern(loader, object, &pattern));
    PM_TRY(read_behavior(loader, object, &step->split.behavior));
    PM_TRY(pm_load_flag(loader, object, "invert", &step->split.invert));
    return pm_load_locate(
        loader, pattern.place,
        pm_split_compile(&step->split, pattern.source, pattern.is_literal, loader->error));
}

static pm_status read_punctuation(pm_loader *loader, const pm_value *object)
{
    pm_behavior behavior;
    PM_TRY(read_behavior(loader, object, &behavior));
    return add_scanner(loader, object, pm_punctuation_scanner(behavior));
}

static pm_status read_whitespace(pm_loader *loader, const pm_value *object)
{
    return add_scanner(loader, object, pm_scan_words_and_symbols);
}

static pm_status read_whitespace_split(pm_loader *loader, const pm_value *object)
{
    return add_scanner(loader, object, pm_scan_between_spaces);
}

enum { ALWAYS, FIRST, NEVER };
static const char *const schemes[] = {"always", "first", "never"};

static pm_status add_space_mark(pm_loader *loader, const pm_value *replacement,
                                pm_rewrite_kind kind, size_t scheme)
{
    const pm_slice mark = pm_load_text(loader, replacement);
    if (mark.size == 0 || mark.size != pm_char_at(mark.data).size)
        return PM_LOAD_FAIL(loader, replacement, PM_ERR_FORMAT,
                            "replacement must be one character");
    PM_TRY(pm_load_add_rewrite(loader, replacement, kind, pm_slice_of(" "), mark));
    if (scheme == NEVER)
        return PM_OK;
    return pm_load_add_rewrite(loader, replacement,
                               scheme == FIRST ? PM_REWRITE_PREFIX_FIRST : PM_REWRITE_PREFIX,
                               pm_slice_of(" "), mark);
}

static pm_status read_metaspace(pm_loader *loader, const pm_value *object)
{
    const pm_value *replacement;
    bool add_space = true, splits = true;
    /* `tokenizers` 1.0 saves one only where it cannot run it, and leaves out whether it splits. */
    if (loader->is_format_2)
        return PM_LOAD_FAIL(loader, object, PM_ERR_UNSUPPORTED,
                            "the pre_tokenizer \"Metaspace\" is not supported in version 2.0; "
                            "use the file that this one was converted from");
    PM_TRY(pm_load_required(loader, object, "replacement", PM_VALUE_STRING, &replacement));
    PM_TRY(pm_load_flag(loader, object, "add_prefix_space", &add_space));
    PM_TRY(pm_load_flag(loader, object, "split", &splits));
    size_t scheme = add_space ? ALWAYS : NEVER;
    PM_TRY(read_choice(loader, object, "prepend_scheme", schemes, PM_COUNT(schemes), &scheme));
    pm_load_pass_over(loader, object, "str_rep");

    /* Cutting first gives the same words, and then only those that are new need their marks. */
    const bool is_usual = pm_slice_is(pm_load_text(loader, replacement), PM_SPACE_MARK);
    if (splits && is_usual && scheme != FIRST &&
        loader->tokenizer->model.kind == PM_MODEL_UNIGRAM) {
        PM_TRY(add_scanner(loader, object, pm_scan_from_spaces));
        return add_space_mark(loader, replacement, PM_REWRITE_REPLACE, scheme);
    }
    PM_TRY(add_space_mark(loader, replacement, PM_REWRITE_REPLACE, scheme));
    if (!splits)
        return PM_OK;
    if (is_usual)
        return add_scanner(loader, object, pm_scan_from_spaces);
    pm_step *step;
    PM_TRY(pm_load_add_step(loader, object, PM_STEP_SPLIT, &step));
    step->split.behavior = PM_MERGED_WITH_NEXT;
    return pm_split_compile(&step->split, pm_load_text(loader, replacement), true, loader->error);
}

static pm_status read_piece_metaspace(pm_loader *loader, const pm_value *object)
{
    static const char *const spaces[] = {"only_space", "any_unicode"};
    static const pm_rewrite_kind kinds[] = {PM_REWRITE_REPLACE, PM_REWRITE_JOIN_WORDS};
    const pm_value *replacement;
    size_t scheme = ALWAYS, space = 0;
    PM_TRY(pm_load_required(loader, object, "replacement", PM_VALUE_STRING, &replacement));
    PM_TRY(read_choice(loader, object, "prepend", schemes, PM_COUNT(schemes), &scheme));
    PM_TRY(read_choice(loader, object, "whitespace_match", spaces, PM_COUNT(spaces), &space));
    return add_space_mark(loader, replacement, kinds[space], scheme);
}

static pm_status read_prefix_space(pm_loader *loader, const pm_value *object)
{
    return pm_load_add_rewrite(loader, object, PM_REWRITE_PREFIX, (pm_slice){0}, pm_slice_of(" "));
}

static const pm_component pre_tokenizers[] = {
    {"ByteLevel", read_byte_level},
    {"Digits", read_digits},
    {"Metaspace", read_metaspace},
    {"Punctuation", read_punctuation},
    {"Split", read_split},
    {"Whitespace", read_whitespace},
    {"WhitespaceSplit", read_whitespace_split},
    {0},
};

static const pm_component piece_normalizers[] = {
    {"Metaspace", read_piece_metaspace},
    {"PrefixSpace", read_prefix_space},
    {0},
};

const pm_section pm_pre_tokenizer_section = {"pre_tokenizer", "pretokenizers", pre_tokenizers};
const pm_section pm_piece_normalizer_section = {"piece_normalizer", NULL, piece_normalizers};
