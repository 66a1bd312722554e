/* The "normalizer" and "pre_tokenizer" sections of tokenizer.json. */
#include "text/formats/tokenizer_json.h"

/* Bounds how much the rewriting steps, taken together, can enlarge a text. */
enum { MAX_GROWTH = 256 };

typedef struct component {
    const char *type;
    pm_status (*read)(pm_loader *loader, const pm_value *object);
} component;

static pm_status add_step(pm_loader *loader, const pm_value *place, pm_step_kind kind,
                          pm_step **step)
{
    pm_tokenizer *tokenizer = loader->tokenizer;
    if (tokenizer->n_steps == PM_MAX_STEPS)
        return PM_LOAD_FAIL(loader, place, PM_ERR_LIMIT,
                            "the tokenizer passes the limit of %d steps", PM_MAX_STEPS);
    *step = &tokenizer->steps[tokenizer->n_steps++];
    (*step)->kind = kind;
    return PM_OK;
}

static size_t growth(const pm_tokenizer *tokenizer)
{
    size_t factor = 1;
    for (size_t i = 0; i < tokenizer->n_steps; i++) {
        const pm_step *step = &tokenizer->steps[i];
        if (step->kind == PM_STEP_REWRITE)
            factor *= PM_MAX(step->rewrite.content.size, 1);
    }
    return factor;
}

static pm_status add_rewrite(pm_loader *loader, const pm_value *place, pm_rewrite_kind kind,
                             pm_slice target, pm_slice content)
{
    pm_step *step;
    PM_TRY(add_step(loader, place, PM_STEP_REWRITE, &step));
    step->rewrite.kind = kind;
    PM_TRY(pm_allocated(pm_buffer_put(&step->rewrite.target, target) &&
                            pm_buffer_put(&step->rewrite.content, content),
                        loader->error));
    if (growth(loader->tokenizer) > MAX_GROWTH)
        return PM_LOAD_FAIL(loader, place, PM_ERR_LIMIT,
                            "the tokenizer could enlarge a text past the limit of %d times",
                            MAX_GROWTH);
    return PM_OK;
}

static pm_status add_scanner(pm_loader *loader, const pm_value *place, pm_scan_fn *scan)
{
    pm_step *step;
    PM_TRY(add_step(loader, place, PM_STEP_SPLIT, &step));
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

static pm_status read_nfc(pm_loader *loader, const pm_value *object)
{
    return add_rewrite(loader, object, PM_REWRITE_NFC, (pm_slice){0}, (pm_slice){0});
}

static pm_status read_prepend(pm_loader *loader, const pm_value *object)
{
    const pm_value *prefix;
    PM_TRY(pm_load_required(loader, object, "prepend", PM_VALUE_STRING, &prefix));
    if (prefix->size == 0)
        return PM_OK;
    return add_rewrite(loader, object, PM_REWRITE_PREPEND, (pm_slice){0},
                       pm_load_text(loader, prefix));
}

static pm_status read_replace(pm_loader *loader, const pm_value *object)
{
    pm_written_pattern target;
    const pm_value *content;
    PM_TRY(pm_load_pattern(loader, object, &target));
    PM_TRY(pm_load_required(loader, object, "content", PM_VALUE_STRING, &content));
    if (!target.is_literal || target.source.size == 0 || content->size == 0)
        return PM_LOAD_FAIL(loader, object, PM_ERR_UNSUPPORTED, "Replace with %s is not supported",
                            target.is_literal ? "an empty string" : "a Regex");
    return add_rewrite(loader, object, PM_REWRITE_REPLACE, target.source,
                       pm_load_text(loader, content));
}

static pm_status read_byte_level(pm_loader *loader, const pm_value *object)
{
    if (loader->is_format_2)
        return PM_LOAD_FAIL(loader, object, PM_ERR_FORMAT,
                            "version 2.0 has no pre_tokenizer \"ByteLevel\"");
    bool add_space = true, use_regex = true;
    PM_TRY(pm_load_flag(loader, object, "add_prefix_space", &add_space));
    PM_TRY(pm_load_flag(loader, object, "use_regex", &use_regex));
    pm_load_pass_over(loader, object, "trim_offsets");
    loader->tokenizer->model.byte_level = true;
    if (add_space)
        PM_TRY(add_rewrite(loader, object, PM_REWRITE_PREFIX, (pm_slice){0}, pm_slice_of(" ")));
    return use_regex ? add_scanner(loader, object, pm_scanners[PM_SCAN_GPT2].scan) : PM_OK;
}

static pm_status read_digits(pm_loader *loader, const pm_value *object)
{
    bool single = false;
    PM_TRY(pm_load_flag(loader, object, "individual_digits", &single));
    return add_scanner(loader, object, single ? pm_scan_single_digits : pm_scan_digit_runs);
}

static pm_status read_split(pm_loader *loader, const pm_value *object)
{
    static const char *const behaviors[] = {"Isolated", "Removed", "MergedWithPrevious",
                                            "MergedWithNext", "Contiguous"};
    size_t behavior = PM_ISOLATED;
    pm_written_pattern pattern;
    pm_step *step;
    PM_TRY(add_step(loader, object, PM_STEP_SPLIT, &step));
    PM_TRY(pm_load_pattern(loader, object, &pattern));
    PM_TRY(read_choice(loader, object, "behavior", behaviors, PM_COUNT(behaviors), &behavior));
    PM_TRY(pm_load_flag(loader, object, "invert", &step->split.invert));
    step->split.behavior = (pm_behavior)behavior;
    const pm_status status =
        pm_split_compile(&step->split, pattern.source, pattern.is_literal, loader->error);
    return status == PM_OK
               ? PM_OK
               : pm_document_locate(loader->document, pattern.place, status, loader->error);
}

static bool is_one_character(pm_slice text)
{
    return text.size > 0 && text.size == pm_char_at(text.data).size;
}

/*
 * For `tokenizers`, a piece is first if its offsets trace back to the text's first character. Names
 * a step so far after which that is not simply the first piece, or returns NULL.
 */
static const char *what_blurs_the_start(const pm_tokenizer *tokenizer)
{
    for (size_t i = 0; i < tokenizer->n_steps; i++) {
        const pm_step *step = &tokenizer->steps[i];
        if (step->kind == PM_STEP_SPLIT)
            return "a split";
        if (step->kind == PM_STEP_REWRITE && step->rewrite.kind == PM_REWRITE_REPLACE &&
            !(is_one_character(pm_buffer_slice(&step->rewrite.target)) &&
              is_one_character(pm_buffer_slice(&step->rewrite.content))))
            return "a Replace with several characters";
    }
    return NULL;
}

enum { ALWAYS, FIRST, NEVER };
static const char *const schemes[] = {"always", "first", "never"};

static pm_status add_space_mark(pm_loader *loader, const pm_value *replacement, size_t scheme)
{
    const pm_slice mark = pm_load_text(loader, replacement);
    if (!is_one_character(mark))
        return PM_LOAD_FAIL(loader, replacement, PM_ERR_FORMAT,
                            "replacement must be one character");
    PM_TRY(add_rewrite(loader, replacement, PM_REWRITE_REPLACE, pm_slice_of(" "), mark));
    if (scheme == NEVER)
        return PM_OK;
    return add_rewrite(loader, replacement,
                       scheme == FIRST ? PM_REWRITE_PREFIX_FIRST : PM_REWRITE_PREFIX, (pm_slice){0},
                       mark);
}

static pm_status read_metaspace(pm_loader *loader, const pm_value *object)
{
    const pm_value *replacement;
    bool add_space = true, splits = true;
    PM_TRY(pm_load_required(loader, object, "replacement", PM_VALUE_STRING, &replacement));
    PM_TRY(pm_load_flag(loader, object, "add_prefix_space", &add_space));
    PM_TRY(pm_load_flag(loader, object, "split", &splits));
    size_t scheme = add_space ? ALWAYS : NEVER;
    PM_TRY(read_choice(loader, object, "prepend_scheme", schemes, PM_COUNT(schemes), &scheme));
    pm_load_pass_over(loader, object, "str_rep");

    const char *obstacle = scheme == FIRST ? what_blurs_the_start(loader->tokenizer) : NULL;
    if (obstacle)
        return PM_LOAD_FAIL(loader, object, PM_ERR_UNSUPPORTED,
                            "Metaspace with prepend_scheme \"first\" is not supported after %s",
                            obstacle);

    PM_TRY(add_space_mark(loader, replacement, scheme));
    if (!splits)
        return PM_OK;
    pm_step *step;
    PM_TRY(add_step(loader, object, PM_STEP_SPLIT, &step));
    step->split.behavior = PM_MERGED_WITH_NEXT;
    return pm_split_compile(&step->split, pm_load_text(loader, replacement), true, loader->error);
}

static pm_status read_piece_metaspace(pm_loader *loader, const pm_value *object)
{
    static const char *const spaces[] = {"only_space"};
    const pm_value *replacement;
    size_t scheme = ALWAYS, space = 0;
    PM_TRY(pm_load_required(loader, object, "replacement", PM_VALUE_STRING, &replacement));
    PM_TRY(read_choice(loader, object, "prepend", schemes, PM_COUNT(schemes), &scheme));
    PM_TRY(read_choice(loader, object, "whitespace_match", spaces, PM_COUNT(spaces), &space));
    return add_space_mark(loader, replacement, scheme);
}

static pm_status read_prefix_space(pm_loader *loader, const pm_value *object)
{
    return add_rewrite(loader, object, PM_REWRITE_PREFIX, (pm_slice){0}, pm_slice_of(" "));
}

typedef struct section {
    const char *name;
    const char *sequence_key; /* NULL if it has no Sequence. */
    component components[5];  /* Up to the first without a type. */
} section;

static const section normalizer = {
    "normalizer",
    "normalizers",
    {{"NFC", read_nfc}, {"Prepend", read_prepend}, {"Replace", read_replace}},
};

static const section piece_normalizer = {
    "piece_normalizer",
    NULL,
    {{"Metaspace", read_piece_metaspace}, {"PrefixSpace", read_prefix_space}},
};

static const section pre_tokenizer = {
    "pre_tokenizer",
    "pretokenizers",
    {{"ByteLevel", read_byte_level},
     {"Digits", read_digits},
     {"Metaspace", read_metaspace},
     {"Split", read_split}},
};

static pm_status read_component(pm_loader *loader, const section *part, const pm_value *object)
{
    const pm_value *type;
    PM_TRY(pm_load_check_type(loader, object, PM_VALUE_OBJECT, part->name));
    PM_TRY(pm_load_required(loader, object, "type", PM_VALUE_STRING, &type));
    const pm_slice name = pm_load_text(loader, type);
    if (part->sequence_key && pm_slice_is(name, "Sequence")) {
        const pm_value *list;
        PM_TRY(pm_load_required(loader, object, part->sequence_key, PM_VALUE_ARRAY, &list));
        PM_EACH_ELEMENT (element, list)
            PM_TRY(read_component(loader, part, element));
        return PM_OK;
    }
    const bool is_too_late = loader->tokenizer->model.byte_level && !loader->is_format_2;
    for (const component *known = part->components; known->type && !is_too_late; known++)
        if (pm_slice_is(name, known->type))
            return known->read(loader, object);
    return PM_LOAD_FAIL(loader, type, PM_ERR_UNSUPPORTED, "the %s %s is not supported%s",
                        part->name, pm_quote(name).text, is_too_late ? " after ByteLevel" : "");
}

static pm_status read_section(pm_loader *loader, const pm_value *root, const section *part)
{
    const pm_value *object = pm_value_find(loader->document, root, part->name);
    return object ? read_component(loader, part, object) : PM_OK;
}

static pm_status add_search(pm_loader *loader, const pm_value *root, const pm_added_set *added)
{
    pm_step *step;
    PM_TRY(add_step(loader, root, PM_STEP_ADDED, &step));
    step->added = added;
    return PM_OK;
}

pm_status pm_load_steps(pm_loader *loader, const pm_value *root)
{
    pm_tokenizer *tokenizer = loader->tokenizer;
    PM_TRY(add_search(loader, root, &tokenizer->added));
    PM_TRY(read_section(loader, root, &normalizer));
    PM_TRY(add_search(loader, root, &tokenizer->normalized_added));
    if (loader->is_format_2)
        PM_TRY(read_section(loader, root, &piece_normalizer));
    PM_TRY(read_section(loader, root, &pre_tokenizer));
    pm_model_finish(&tokenizer->model);
    if (tokenizer->model.lacks_unknown && !pm_model_covers_everything(&tokenizer->model))
        return PM_LOAD_FAIL(loader, pm_value_find(loader->document, root, "model"), PM_ERR_FORMAT,
                            "the model's unk_token is not in its vocabulary");
    pm_load_harmless_cuts(tokenizer);
    return PM_OK;
}
