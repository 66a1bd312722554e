#include "text/formats/tokenizer_json.h"

pm_status pm_load_check_type(const pm_loader *loader, const pm_value *value, pm_value_type type,
                             const char *what)
{
    static const char *const names[] = {"null",     "true or false", "a number",
                                        "a string", "an array",      "an object"};
    if (value->type == type)
        return PM_OK;
    return PM_LOAD_FAIL(loader, value, PM_ERR_FORMAT, "%s must be %s, not %s", what, names[type],
                        names[value->type]);
}

pm_status pm_load_optional(pm_loader *loader, const pm_value *object, const char *key,
                           pm_value_type type, const pm_value **member)
{
    *member = pm_value_find(loader->document, object, key);
    if (!*member)
        return PM_OK;
    PM_TRY(pm_load_check_type(loader, *member, type, key));
    return type == PM_VALUE_STRING ? pm_load_record(loader, key, pm_load_text(loader, *member))
                                   : PM_OK;
}

pm_status pm_load_required(pm_loader *loader, const pm_value *object, const char *key,
                           pm_value_type type, const pm_value **member)
{
    PM_TRY(pm_load_optional(loader, object, key, type, member));
    return *member ? PM_OK : PM_LOAD_FAIL(loader, object, PM_ERR_FORMAT, "\"%s\" is missing", key);
}

pm_status pm_load_flag(pm_loader *loader, const pm_value *object, const char *key, bool *flag)
{
    const pm_value *member;
    PM_TRY(pm_load_optional(loader, object, key, PM_VALUE_BOOLEAN, &member));
    if (member)
        *flag = pm_slice_is(pm_load_text(loader, member), "true");
    return pm_load_record(loader, key, pm_slice_of(*flag ? "true" : "false"));
}

static pm_status read_sections(pm_loader *loader)
{
    const pm_value *root = loader->document->values.items;
    if (root->type != PM_VALUE_OBJECT || !pm_value_find(loader->document, root, "model") ||
        pm_value_find(loader->document, root, "model")->type != PM_VALUE_OBJECT)
        return PM_LOAD_FAIL(loader, root, PM_ERR_FORMAT,
                            "this is not a tokenizer.json: it has no \"model\" section");
    pm_unicode_init(&loader->tokenizer->unicode);
    PM_TRY(pm_load_model(loader, root));
    PM_TRY(pm_load_steps(loader, root));
    return pm_load_added_tokens(loader, root);
}

pm_status pm_load_tokenizer_json(pm_loader *loader, pm_slice file)
{
    pm_document document;
    loader->document = &document;
    pm_status status = pm_document_parse(&document, file, loader->error);
    if (status == PM_OK)
        status = read_sections(loader);
    pm_document_release(&document);
    loader->document = NULL;
    return status;
}
