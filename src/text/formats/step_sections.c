/* The sections of tokenizer.json that become steps. */
#include "text/formats/step_sections.h"

pm_status pm_load_add_step(pm_loader *loader, const pm_value *place, pm_step_kind kind,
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

/* By the strings that the file spells out. Encoding checks what the other rewrites add. */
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

pm_status pm_load_add_rewrite(pm_loader *loader, const pm_value *place, pm_rewrite_kind kind,
                              pm_slice target, pm_slice content)
{
    pm_step *step;
    PM_TRY(pm_load_add_step(loader, place, PM_STEP_REWRITE, &step));
    step->rewrite.kind = kind;
    step->rewrite.keeps_first = loader->is_format_2;
    PM_TRY(pm_allocated(pm_buffer_put(&step->rewrite.target, target) &&
                            pm_buffer_put(&step->rewrite.content, content),
                        loader->error));
    if (growth(loader->tokenizer) > PM_MAX_GROWTH)
        return PM_LOAD_FAIL(loader, place, PM_ERR_LIMIT,
                            "the tokenizer could enlarge a text past the limit of %d times",
                            PM_MAX_GROWTH);
    return PM_OK;
}

/*
 * ByteLevel leaves its work to the model, which is faster. Before another component, or for a model
 * that cannot do it, it becomes a step after all.
 */
static pm_status spell_bytes_now(pm_loader *loader, const pm_value *place)
{
    if (!loader->leaves_bytes_to_model)
        return PM_OK;
    loader->tokenizer->model.byte_level = loader->leaves_bytes_to_model = false;
    return pm_load_add_plain_rewrite(loader, place, PM_REWRITE_BYTE_LEVEL);
}

static pm_status read_component(pm_loader *loader, const pm_section *part, const pm_value *object)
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
    PM_TRY(spell_bytes_now(loader, object));
    for (const pm_component *known = part->components; known->type; known++)
        if (pm_slice_is(name, known->type))
            return known->read(loader, object);
    return PM_LOAD_FAIL(loader, type, PM_ERR_UNSUPPORTED, "the %s %s is not supported", part->name,
                        pm_quote(name).text);
}

static pm_status read_section(pm_loader *loader, const pm_value *root, const pm_section *part)
{
    const pm_value *object = pm_value_find(loader->document, root, part->name);
    return object ? read_component(loader, part, object) : PM_OK;
}

static pm_status add_search(pm_loader *loader, const pm_value *root, const pm_added_set *added)
{
    pm_step *step;
    PM_TRY(pm_load_add_step(loader, root, PM_STEP_ADDED, &step));
    step->added = added;
    return PM_OK;
}

pm_status pm_load_steps(pm_loader *loader, const pm_value *root)
{
    pm_tokenizer *tokenizer = loader->tokenizer;
    PM_TRY(add_search(loader, root, &tokenizer->added));
    PM_TRY(read_section(loader, root, &pm_normalizer_section));
    PM_TRY(add_search(loader, root, &tokenizer->normalized_added));
    if (loader->is_format_2)
        PM_TRY(read_section(loader, root, &pm_piece_normalizer_section));
    PM_TRY(read_section(loader, root, &pm_pre_tokenizer_section));
    if (tokenizer->model.kind != PM_MODEL_BPE)
        PM_TRY(spell_bytes_now(loader, root));
    pm_model_finish(&tokenizer->model);
    if (tokenizer->model.lacks_unknown && !pm_model_covers_everything(&tokenizer->model))
        return PM_LOAD_FAIL(loader, pm_value_find(loader->document, root, "model"), PM_ERR_FORMAT,
                            "the model's unk_token is not in its vocabulary");
    return PM_OK;
}
