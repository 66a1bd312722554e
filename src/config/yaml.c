/* From text, or from a program's overrides, to a YAML document within the limits. */
#include "base/error.h"
#include "config/reader.h"

#include <openssl/crypto.h>

/* libyaml searches its anchors and directives linearly. */
#define MAX_ANCHORS 1024

void pm_reader_explain(const pm_reader *reader, size_t line, const char *format, ...)
{
    pm_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    if (line && reader->has_lines)
        pm_explain(reader->error, "%.200s, line %zu: %s", reader->origin, line, cause.message);
    else
        pm_explain(reader->error, "%.200s: %s", reader->origin, cause.message);
}

static void discard(yaml_document_t *document)
{
    for (yaml_node_t *node = document->nodes.start; node < document->nodes.top; node++)
        if (node->type == YAML_SCALAR_NODE)
            OPENSSL_cleanse(node->data.scalar.value, node->data.scalar.length);
    yaml_document_delete(document);
}

void pm_reader_close(pm_reader *reader)
{
    if (reader->loaded)
        discard(&reader->document);
    reader->loaded = false;
}

static bool open_parser(yaml_parser_t *parser, const char *yaml, size_t length)
{
    if (!yaml_parser_initialize(parser))
        return false;
    yaml_parser_set_input_string(parser, (const unsigned char *)yaml, length);
    return true;
}

static void close_parser(yaml_parser_t *parser)
{
    OPENSSL_cleanse(parser->raw_buffer.start,
                    (size_t)(parser->raw_buffer.end - parser->raw_buffer.start));
    OPENSSL_cleanse(parser->buffer.start, (size_t)(parser->buffer.end - parser->buffer.start));
    yaml_parser_delete(parser);
}

/* Names a cause that cannot be seen in an editor, at or before the line of a syntax error. */
static const char *invisible_cause(const yaml_parser_t *parser)
{
    const unsigned char *start = parser->input.string.start, *end = parser->input.string.end;
    size_t line = 0;
    for (const unsigned char *c = start; c < end && line <= parser->problem_mark.line; c++) {
        if (*c == '\t' && line == parser->problem_mark.line)
            return " (YAML is indented with spaces, and this line holds a tab)";
        if (*c == 0xA0 && c > start && c[-1] == 0xC2)
            return " (the text holds a no-break space, which YAML does not take for a space)";
        line += *c == '\n';
    }
    return "";
}

/* libyaml's descriptions are fixed strings, which quote nothing. */
static pm_status syntax_error(const pm_reader *reader, const yaml_parser_t *parser)
{
    if (!parser->problem)
        return PM_READER_NO_MEMORY(reader);
    if (parser->error == YAML_READER_ERROR)
        return PM_READER_FAIL(reader, 0, PM_ERR_CONFIG, "not UTF-8 or UTF-16 text: %s at byte %zu",
                              parser->problem, parser->problem_offset);
    char context[128] = "";
    if (parser->context)
        snprintf(context, sizeof context, ", %s from line %zu", parser->context,
                 parser->context_mark.line + 1);
    return PM_READER_FAIL(reader, parser->problem_mark.line + 1, PM_ERR_CONFIG,
                          "not valid YAML%s: %s%s", invisible_cause(parser), parser->problem,
                          context);
}

/* Runs before the tree is built, which takes libyaml quadratic time past these limits. */
static pm_status check_limits(const pm_reader *reader, yaml_parser_t *parser)
{
    int depth = 0, anchors = 0;
    for (yaml_token_t token; yaml_parser_scan(parser, &token);) {
        const yaml_token_type_t type = token.type;
        const size_t line = token.start_mark.line + 1;
        if (type == YAML_SCALAR_TOKEN)
            OPENSSL_cleanse(token.data.scalar.value, token.data.scalar.length);
        yaml_token_delete(&token);

        switch (type) {
        case YAML_STREAM_END_TOKEN: return PM_OK;
        case YAML_BLOCK_MAPPING_START_TOKEN:
        case YAML_BLOCK_SEQUENCE_START_TOKEN:
        case YAML_FLOW_MAPPING_START_TOKEN:
        case YAML_FLOW_SEQUENCE_START_TOKEN: depth++; break;
        case YAML_BLOCK_END_TOKEN:
        case YAML_FLOW_MAPPING_END_TOKEN:
        case YAML_FLOW_SEQUENCE_END_TOKEN: depth -= depth > 0; break;
        case YAML_ANCHOR_TOKEN:
        case YAML_TAG_DIRECTIVE_TOKEN: anchors++; break;
        default: break;
        }
        if (depth > PM_MAX_CONFIG_DEPTH)
            return PM_READER_FAIL(reader, line, PM_ERR_LIMIT,
                                  "nested deeper than the limit of %d levels", PM_MAX_CONFIG_DEPTH);
        if (anchors > MAX_ANCHORS)
            return PM_READER_FAIL(reader, line, PM_ERR_LIMIT,
                                  "more than the limit of %d anchors and directives", MAX_ANCHORS);
    }
    return syntax_error(reader, parser);
}

static pm_status load_only_document(pm_reader *reader, yaml_parser_t *parser)
{
    yaml_document_t next;
    reader->loaded = yaml_parser_load(parser, &reader->document);
    if (!reader->loaded || !yaml_parser_load(parser, &next))
        return syntax_error(reader, parser);
    const bool alone = !yaml_document_get_root_node(&next);
    const size_t line = next.start_mark.line + 1;
    discard(&next);
    if (!alone)
        return PM_READER_FAIL(reader, line, PM_ERR_CONFIG,
                              "a config is one YAML document, not several");
    return PM_OK;
}

static pm_status run_parser(pm_reader *reader, const char *yaml, size_t length, bool build)
{
    yaml_parser_t parser;
    if (!open_parser(&parser, yaml, length))
        return PM_READER_NO_MEMORY(reader);
    const pm_status status =
        build ? load_only_document(reader, &parser) : check_limits(reader, &parser);
    close_parser(&parser);
    return status;
}

pm_status pm_reader_parse(pm_reader *reader, const char *yaml, size_t length)
{
    if (length > PM_MAX_CONFIG_BYTES)
        return PM_READER_FAIL(reader, 0, PM_ERR_LIMIT, "larger than the limit of 1 MiB");
    PM_TRY(run_parser(reader, yaml, length, false));
    return run_parser(reader, yaml, length, true);
}

/* Adds any bytes as a scalar, which libyaml would not: a path need not be UTF-8. 0 is failure. */
static int add_scalar(yaml_document_t *document, const void *bytes, size_t length, bool quoted)
{
    char *blank = malloc(length + 1);
    if (!blank)
        return 0;
    memset(blank, ' ', length + 1);
    const int id = yaml_document_add_scalar(document, NULL, (yaml_char_t *)blank, (int)length,
                                            quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                                   : YAML_PLAIN_SCALAR_STYLE);
    free(blank);
    if (id)
        memcpy(yaml_document_get_node(document, id)->data.scalar.value, bytes, length);
    return id;
}

static bool copy_children(yaml_document_t *to, int id, const yaml_node_t *node, int shift)
{
    if (node->type == YAML_SEQUENCE_NODE)
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            if (!yaml_document_append_sequence_item(to, id, *item + shift))
                return false;
    if (node->type == YAML_MAPPING_NODE)
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++)
            if (!yaml_document_append_mapping_pair(to, id, pair->key + shift, pair->value + shift))
                return false;
    return true;
}

/* Copies every node of `from`, and returns the id of its root's copy. 0 is failure. */
static int copy_document(yaml_document_t *to, const yaml_document_t *from)
{
    const int shift = (int)(to->nodes.top - to->nodes.start);
    const int count = (int)(from->nodes.top - from->nodes.start);
    for (int i = 0; i < count; i++) {
        const yaml_node_t *node = &from->nodes.start[i];
        int id;
        if (node->type == YAML_SCALAR_NODE)
            id = add_scalar(to, node->data.scalar.value, node->data.scalar.length,
                            node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE);
        else if (node->type == YAML_SEQUENCE_NODE)
            id = yaml_document_add_sequence(to, NULL, YAML_ANY_SEQUENCE_STYLE);
        else
            id = yaml_document_add_mapping(to, NULL, YAML_ANY_MAPPING_STYLE);
        if (!id)
            return 0;
    }
    for (int i = 0; i < count; i++)
        if (!copy_children(to, shift + i + 1, &from->nodes.start[i], shift))
            return 0;
    return count ? shift + 1 : add_scalar(to, "", 0, true);
}

static pm_status add_value(pm_reader *reader, const pm_override *override, int *id)
{
    const pm_setting *setting = pm_setting_find(pm_config_table, override->name);
    const char *text = override->value ? override->value : "null";
    const bool structured =
        setting && (setting->type == PM_TYPE_IDS || setting->type == PM_TYPE_KEY_LIST ||
                    setting->type == PM_TYPE_SAMPLING || setting->type == PM_TYPE_PROFILES);
    if (!structured) {
        /* Quoting decides only whether `null` is a null, and a name may be any text. */
        const bool is_text =
            setting && (setting->type == PM_TYPE_TEXT || setting->type == PM_TYPE_PATH);
        *id = add_scalar(&reader->document, text, strnlen(text, PM_MAX_CONFIG_BYTES),
                         is_text && override->value);
        return PM_OK;
    }
    pm_reader value = {.origin = setting->name, .error = reader->error};
    const pm_status status = pm_reader_parse(&value, text, strlen(text));
    if (status == PM_OK)
        *id = copy_document(&reader->document, &value.document);
    pm_reader_close(&value);
    return status;
}

pm_status pm_reader_gather(pm_reader *reader, const pm_override *overrides, size_t n_overrides)
{
    yaml_document_t *document = &reader->document;
    reader->loaded = yaml_document_initialize(document, NULL, NULL, NULL, 1, 1);
    const int root =
        reader->loaded ? yaml_document_add_mapping(document, NULL, YAML_ANY_MAPPING_STYLE) : 0;
    if (!root)
        return PM_READER_NO_MEMORY(reader);
    for (size_t i = 0; i < n_overrides; i++) {
        const char *name = overrides[i].name;
        if (!name)
            return PM_FAIL(reader->error, PM_ERR_ARGUMENT, "override %zu has no name", i);
        int value = 0;
        PM_TRY(add_value(reader, &overrides[i], &value));
        const int key = add_scalar(document, name, strnlen(name, PM_MAX_CONFIG_BYTES), true);
        if (!key || !value || !yaml_document_append_mapping_pair(document, root, key, value))
            return PM_READER_NO_MEMORY(reader);
    }
    return PM_OK;
}
