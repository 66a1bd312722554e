/* The components of the "normalizer" section of tokenizer.json. */
#include "text/formats/step_sections.h"

static pm_rewrite *last_rewrite(const pm_loader *loader)
{
    return &loader->tokenizer->steps[loader->tokenizer->n_steps - 1].rewrite;
}

/* The type is NFC, NFD, NFKC or NFKD. */
static pm_status read_normal_form(pm_loader *loader, const pm_value *object)
{
    const pm_slice type = pm_load_text(loader, pm_value_find(loader->document, object, "type"));
    PM_TRY(pm_load_add_plain_rewrite(loader, object, PM_REWRITE_NORMAL_FORM));
    last_rewrite(loader)->form = (pm_form){.composes = pm_has_suffix(type, "C"),
                                           .compatibility = pm_slice_starts(type, "NFK")};
    return PM_OK;
}

static pm_status read_lowercase(pm_loader *loader, const pm_value *object)
{
    return pm_load_add_plain_rewrite(loader, object, PM_REWRITE_LOWER_CASE);
}

static pm_status read_byte_level(pm_loader *loader, const pm_value *object)
{
    return pm_load_add_plain_rewrite(loader, object, PM_REWRITE_BYTE_LEVEL);
}

static pm_status read_required_flag(pm_loader *loader, const pm_value *object, const char *key,
                                    bool *flag)
{
    const pm_value *member;
    PM_TRY(pm_load_required(loader, object, key, PM_VALUE_BOOLEAN, &member));
    return pm_load_flag(loader, object, key, flag);
}

static pm_status read_strip(pm_loader *loader, const pm_value *object)
{
    PM_TRY(pm_load_add_plain_rewrite(loader, object, PM_REWRITE_STRIP));
    PM_TRY(read_required_flag(loader, object, "strip_left", &last_rewrite(loader)->strips_start));
    return read_required_flag(loader, object, "strip_right", &last_rewrite(loader)->strips_end);
}

static pm_status read_precompiled(pm_loader *loader, const pm_value *object)
{
    const pm_value *map;
    PM_TRY(pm_load_required(loader, object, "precompiled_charsmap", PM_VALUE_STRING, &map));
    PM_TRY(pm_load_add_plain_rewrite(loader, object, PM_REWRITE_CHARSMAP));
    return pm_load_locate(loader, map,
                          pm_charsmap_parse(pm_load_text(loader, map),
                                            &last_rewrite(loader)->charsmap, loader->error));
}

static pm_status read_prepend(pm_loader *loader, const pm_value *object)
{
    const pm_value *prefix;
    PM_TRY(pm_load_required(loader, object, "prepend", PM_VALUE_STRING, &prefix));
    if (prefix->size == 0)
        return PM_OK;
    return pm_load_add_rewrite(loader, object, PM_REWRITE_PREPEND, (pm_slice){0},
                               pm_load_text(loader, prefix));
}

static pm_status read_replace(pm_loader *loader, const pm_value *object)
{
    pm_written_pattern target;
    const pm_value *content;
    PM_TRY(pm_load_pattern(loader, object, &target));
    PM_TRY(pm_load_required(loader, object, "content", PM_VALUE_STRING, &content));
    const pm_slice text = pm_load_text(loader, content);
    if (target.is_literal && target.source.size > 0)
        return pm_load_add_rewrite(loader, object, PM_REWRITE_REPLACE, target.source, text);
    if (pm_slice_is(target.source, " {2,}")) /* SentencePiece's, which needs no matcher. */
        return pm_load_add_rewrite(loader, object, PM_REWRITE_REPLACE_RUNS, pm_slice_of("  "),
                                   text);
    PM_TRY(pm_load_add_rewrite(loader, object, PM_REWRITE_REPLACE_MATCHES, (pm_slice){0}, text));
    return pm_load_locate(
        loader, target.place,
        pm_pattern_compile(target.source, false, &last_rewrite(loader)->pattern, loader->error));
}

static const pm_component normalizers[] = {
    {"ByteLevel", read_byte_level},
    {"Lowercase", read_lowercase},
    {"NFC", read_normal_form},
    {"NFD", read_normal_form},
    {"NFKC", read_normal_form},
    {"NFKD", read_normal_form},
    {"Precompiled", read_precompiled},
    {"Prepend", read_prepend},
    {"Replace", read_replace},
    {"Strip", read_strip},
    {0},
};

const pm_section pm_normalizer_section = {"normalizer", "normalizers", normalizers};
