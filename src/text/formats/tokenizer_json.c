#include "text/formats/tokenizer_json.h"

#include "text/formats/fancy_regex.h"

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

pm_status pm_load_id(const pm_loader *loader, const pm_value *value, int32_t *id)
{
    PM_TRY(pm_load_check_type(loader, value, PM_VALUE_NUMBER, "an id"));
    if (!pm_load_whole_number(pm_load_text(loader, value), id))
        return PM_LOAD_FAIL(loader, value, PM_ERR_FORMAT, "an id must be a whole number from 0");
    if (*id == PM_MAX_TOKENS)
        return PM_LOAD_FAIL(loader, value, PM_ERR_LIMIT, "an id passes the limit of 2^24 tokens");
    return PM_OK;
}

/* Reads {"pattern": ..., "syntax": ...}. */
static pm_status read_regex(pm_loader *loader, const pm_value *regex, pm_written_pattern *pattern)
{
    const pm_value *syntax;
    PM_TRY(pm_load_required(loader, regex, "pattern", PM_VALUE_STRING, &pattern->place));
    PM_TRY(pm_load_required(loader, regex, "syntax", PM_VALUE_STRING, &syntax));
    pattern->source = pm_load_text(loader, pattern->place);
    if (pm_slice_is(pm_load_text(loader, syntax), "oniguruma"))
        return PM_OK;
    if (!pm_slice_is(pm_load_text(loader, syntax), "fancy_regex"))
        return PM_LOAD_FAIL(loader, syntax, PM_ERR_UNSUPPORTED, "the syntax %s is not supported",
                            pm_quote(pm_load_text(loader, syntax)).text);
    const pm_status status =
        pm_respell_fancy_regex(pattern->source, &loader->pattern, loader->error);
    pattern->source = pm_buffer_slice(&loader->pattern);
    return pm_load_locate(loader, pattern->place, status);
}

pm_status pm_load_pattern(pm_loader *loader, const pm_value *object, pm_written_pattern *pattern)
{
    const pm_value *choice, *regex;
    PM_TRY(pm_load_required(loader, object, "pattern", PM_VALUE_OBJECT, &choice));
    pattern->is_literal = pm_value_find(loader->document, choice, "String") != NULL;
    if (loader->is_format_2 && !pattern->is_literal) {
        PM_TRY(pm_load_required(loader, choice, "Regex", PM_VALUE_OBJECT, &regex));
        return read_regex(loader, regex, pattern);
    }
    PM_TRY(pm_load_required(loader, choice, pattern->is_literal ? "String" : "Regex",
                            PM_VALUE_STRING, &pattern->place));
    pattern->source = pm_load_text(loader, pattern->place);
    return PM_OK;
}

/* A file without a version is read as 1.0. */
static pm_status read_version(pm_loader *loader, const pm_value *root)
{
    const pm_value *version = pm_value_find(loader->document, root, "version");
    if (!version)
        return PM_OK;
    PM_TRY(pm_load_check_type(loader, version, PM_VALUE_STRING, "version"));
    const pm_slice name = pm_load_text(loader, version);
    loader->is_format_2 = pm_slice_is(name, "2.0");
    if (loader->is_format_2 || pm_slice_is(name, "1.0"))
        return PM_OK;
    return PM_LOAD_FAIL(loader, version, PM_ERR_UNSUPPORTED,
                        "version %s of tokenizer.json is not supported; only 1.0 and 2.0 are",
                        pm_quote(name).text);
}

static pm_status read_sections(pm_loader *loader, const pm_value *root)
{
    PM_TRY(read_version(loader, root));
    static const char *const idle[] = {"truncation", "padding", "post_processor", "decoder",
                                       "role_to_token"};
    for (size_t i = 0; i < PM_COUNT(idle); i++)
        pm_load_pass_over(loader, root, idle[i]);
    pm_unicode_init(&loader->tokenizer->unicode);
    PM_TRY(pm_load_model(loader, root));
    PM_TRY(pm_load_steps(loader, root));
    return pm_load_added_tokens(loader, root);
}

static bool has(const pm_loader *loader, const pm_value *root, const char *key, pm_value_type type)
{
    const pm_value *member =
        root->type == PM_VALUE_OBJECT ? pm_value_find(loader->document, root, key) : NULL;
    return member && member->type == type;
}

static pm_status read_document(pm_loader *loader, const pm_value *root)
{
    if (has(loader, root, "model", PM_VALUE_OBJECT)) {
        PM_TRY(read_sections(loader, root));
    } else if (has(loader, root, "vocab", PM_VALUE_ARRAY)) {
        PM_TRY(pm_load_tekken(loader, root));
    } else {
        if (has(loader, root, "version", PM_VALUE_STRING))
            PM_TRY(read_version(loader, root));
        return PM_LOAD_FAIL(loader, root, PM_ERR_FORMAT,
                            "this is not a tokenizer.json: it has no \"model\" section");
    }
    return pm_document_refuse_unknown(loader->document, loader->error);
}

pm_status pm_load_json(pm_loader *loader, pm_slice file)
{
    pm_document document;
    loader->document = &document;
    pm_status status = pm_document_parse(&document, file, loader->error);
    if (status == PM_OK)
        status = read_document(loader, document.values.items);
    pm_document_release(&document);
    loader->document = NULL;
    return status;
}
