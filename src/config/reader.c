/* From a YAML document to profiles, as the table of settings directs. */
#include "config/reader.h"

#include "base/error.h"
#include "config/keys.h"
#include "config/redact.h"

#include <limits.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

#define MAX_TEXT_BYTES 255

static size_t line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

#define BAD_SETTING(reader, node, ...)                                                             \
    PM_READER_FAIL(reader, line_of(node), PM_ERR_CONFIG, __VA_ARGS__)

/* A scalar's text. Any other node, or a scalar that holds NUL, reads as "": no setting's value. */
static const char *text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return "";
    const char *text = (const char *)node->data.scalar.value;
    return strlen(text) == node->data.scalar.length ? text : "";
}

static bool is_null(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = text_of(node);
    return !*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}

static size_t count_items(const yaml_node_t *sequence)
{
    return (size_t)(sequence->data.sequence.items.top - sequence->data.sequence.items.start);
}

static yaml_node_t *item_at(pm_reader *reader, const yaml_node_t *sequence, size_t index)
{
    return yaml_document_get_node(&reader->document, sequence->data.sequence.items.start[index]);
}

static bool parse_integer(const char *text, int32_t low, int32_t high, int32_t *integer)
{
    uint64_t value;
    if (!pm_parse_unsigned(text, strlen(text), &value) || value < (uint64_t)low ||
        value > (uint64_t)high)
        return false;
    *integer = (int32_t)value;
    return true;
}

/* A finite decimal number, or NaN. A whole number as long as a key is taken for one. */
static double parse_real(const char *text)
{
    if (text[strspn(text, "0123456789.eE+-")] || (!strchr(text, '.') && pm_resembles_key(text)))
        return NAN;
    char *end;
    const double value = strtod(text, &end);
    return end > text && !*end && isfinite(value) ? value + 0.0 : NAN;
}

static pm_key_source *source_of(pm_profile *profile, const pm_setting *setting)
{
    return setting->flags & PM_KEY_B ? &profile->source_b : &profile->source;
}

static pm_status read_key(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                          pm_key_source *source, pm_key *key)
{
    pm_error cause;
    const pm_status status = pm_parse_key(pm_slice_of(text_of(node)), source, key, &cause);
    if (status == PM_OK)
        return PM_OK;
    return PM_READER_FAIL(reader, line_of(node), status, "%s must be %s", setting->name,
                          cause.message);
}

static pm_status read_key_list(pm_reader *reader, const yaml_node_t *node, pm_key_list *list)
{
    const size_t count = node->type == YAML_SEQUENCE_NODE ? count_items(node) : 0;
    if (count == 0 || count > PM_MAX_LISTED_KEYS)
        return PM_READER_FAIL(reader, line_of(node), PM_ERR_KEY,
                              "keys must be a list of 1 to %d numbers, in square brackets",
                              PM_MAX_LISTED_KEYS);
    int64_t *keys = pm_config_allocate(reader->config, count * sizeof *keys);
    if (!keys)
        return PM_READER_NO_MEMORY(reader);
    for (size_t i = 0; i < count; i++) {
        const yaml_node_t *item = item_at(reader, node, i);
        if (!pm_parse_signed(pm_slice_of(text_of(item)), &keys[i]))
            return PM_READER_FAIL(reader, line_of(item), PM_ERR_KEY,
                                  "item %zu of keys must be " PM_LISTED_KEY_FORM, i + 1);
    }
    *list = (pm_key_list){keys, count};
    return PM_OK;
}

static bool has_control_characters(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < 0x20 || *c == 0x7F || (c[0] == 0xC2 && c[1] >= 0x80 && c[1] < 0xA0))
            return true;
    return strstr(text, "\u2028") || strstr(text, "\u2029"); /* line breaks, to YAML */
}

static bool may_be_a_key(const pm_setting *setting, const char *text)
{
    uint64_t number;
    if (setting->flags & PM_KEY_SOURCE && pm_parse_unsigned(text, strlen(text), &number))
        return true;
    const bool is_list = !text[strspn(text, "0123456789-,[]() ")] &&
                         (setting->flags & PM_LIST_SOURCE || strchr(text, ','));
    if (setting->flags & PM_KEY_SOURCE && is_list)
        return true;
    if (setting->type != PM_TYPE_PATH)
        return pm_resembles_key(text);

    /* Real paths hold hashes. But a stray line, or a lost comma, adds words after the path. */
    const char *word = text;
    for (const char *c = text; *c; c++) {
        if (*c == '/' || *c == '.')
            word = NULL;
        else if (*c == ' ' && !word)
            word = c + 1;
    }
    const char *colon = word ? strchr(word, ':') : NULL;
    return word && (pm_resembles_key(word) || (colon && pm_resembles_key(colon + 1)));
}

/* Names and paths are shown in results, so none may be a key in the wrong place. */
static pm_status check_text(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node)
{
    const char *text = text_of(node);
    const bool is_path = setting->type == PM_TYPE_PATH;
    const size_t limit = is_path ? PATH_MAX - 1 : MAX_TEXT_BYTES;
    if (!*text || is_null(node) || strlen(text) > limit || has_control_characters(text))
        return BAD_SETTING(reader, node, "%s must be %s of 1 to %zu bytes, on one line",
                           setting->name, is_path ? "a path" : "a name", limit);
    if (may_be_a_key(setting, text))
        return BAD_SETTING(reader, node, "%s must be %s, but this looks like a key or a secret",
                           setting->name,
                           is_path                          ? "a path"
                           : setting->flags & PM_KEY_SOURCE ? "the name of a variable"
                                                            : "a name");
    return PM_OK;
}

/* The path from `folder` to `path`, which lives as long as the config; NULL without memory. */
static const char *join(pm_config *config, const char *folder, const char *path)
{
    const bool relative = folder && *folder && *path != '/';
    while (relative && path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    const char *start = relative ? folder : "";
    const char *slash = relative && folder[strlen(folder) - 1] != '/' ? "/" : "";
    const size_t size = strlen(start) + strlen(path) + 2;
    char *joined = pm_config_allocate(config, size);
    if (joined)
        snprintf(joined, size, "%s%s%s", start, slash, path);
    return joined;
}

static pm_status read_text(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                           const char **text)
{
    PM_TRY(check_text(reader, setting, node));
    const bool is_path =
        setting->type == PM_TYPE_PATH && !pm_setting_offers(setting, text_of(node));
    *text = join(reader->config, is_path ? reader->folder : NULL, text_of(node));
    if (*text && is_path && **text != '/') {
        char current[PATH_MAX];
        if (!getcwd(current, sizeof current))
            return PM_READER_FAIL(reader, line_of(node), PM_ERR_IO,
                                  "%s is relative, and the current folder is unknown",
                                  setting->name);
        *text = join(reader->config, current, *text);
    }
    return *text ? PM_OK : PM_READER_NO_MEMORY(reader);
}

static pm_status read_choice(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                             int32_t *choice)
{
    char list[200] = "";
    for (size_t i = 0; setting->choice(i); i++) {
        if (strcmp(text_of(node), setting->choice(i)) == 0) {
            *choice = (int32_t)i;
            return PM_OK;
        }
        const char *separator = setting->choice(i + 1) ? ", " : " or ";
        const size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s%s", i ? separator : "",
                 setting->choice(i));
    }
    return BAD_SETTING(reader, node, "%s must be %s", setting->name, list);
}

static pm_status read_integer(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                              int32_t *integer)
{
    const bool off = setting->flags & PM_MINUS_ONE_IS_ZERO && strcmp(text_of(node), "-1") == 0;
    if (parse_integer(off ? "0" : text_of(node), setting->low, setting->high, integer))
        return PM_OK;
    return BAD_SETTING(reader, node, "%s must be a whole number from %d to %d%s", setting->name,
                       setting->low, setting->high,
                       setting->flags & PM_NULLABLE ? ", or null for no limit" : "");
}

static pm_status read_seed(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                           uint64_t *seed)
{
    if (pm_parse_unsigned(text_of(node), strlen(text_of(node)), seed))
        return PM_OK;
    return BAD_SETTING(reader, node, "%s must be a whole number from 0 to 2^64 - 1", setting->name);
}

static pm_status read_real(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                           double *real)
{
    const bool open = setting->flags & PM_OPEN_RANGE;
    const int32_t low = setting->low, high = setting->high;
    *real = parse_real(text_of(node));
    if (open ? *real > low && *real < high : *real >= low && *real <= high)
        return PM_OK;
    return BAD_SETTING(reader, node, "%s must be a number %s %d %s %d", setting->name,
                       open ? "above" : "from", low, open ? "and below" : "to", high);
}

static pm_status read_float(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                            float *number)
{
    /* A tiny negative number rounds to minus zero, which adding zero makes plain zero. */
    *number = (float)parse_real(text_of(node)) + 0.0f;
    if (isfinite(*number))
        return PM_OK;
    return BAD_SETTING(reader, node, "%s must be a finite number", setting->name);
}

static pm_status read_flag(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                           bool *flag)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < PM_COUNT(words); i++) {
        if (strcasecmp(text_of(node), words[i]) == 0) {
            if (!(setting->flags & PM_IGNORED))
                *flag = i % 2;
            return PM_OK;
        }
    }
    return BAD_SETTING(reader, node, "%s must be true or false", setting->name);
}

static int compare_ids(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b; /* neither is negative */
}

static pm_status read_ids(pm_reader *reader, const pm_setting *setting, const yaml_node_t *node,
                          pm_id_set *set)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return BAD_SETTING(reader, node, "%s must be a list, such as [1, 2]", setting->name);
    const size_t count = count_items(node);
    if (count > PM_MAX_STRIP_IDS)
        return PM_READER_FAIL(reader, line_of(node), PM_ERR_LIMIT,
                              "%s has more than the limit of %d ids", setting->name,
                              PM_MAX_STRIP_IDS);
    int32_t *ids = pm_config_allocate(reader->config, count * sizeof *ids);
    if (!ids)
        return PM_READER_NO_MEMORY(reader);
    for (size_t i = 0; i < count; i++) {
        const yaml_node_t *item = item_at(reader, node, i);
        if (!parse_integer(text_of(item), 0, INT32_MAX, &ids[i]))
            return BAD_SETTING(reader, item, "item %zu of %s must be a whole number from 0 to %d",
                               i + 1, setting->name, INT32_MAX);
    }
    qsort(ids, count, sizeof *ids, compare_ids);
    *set = (pm_id_set){ids, count};
    return PM_OK;
}

static void read_null(const pm_setting *setting, void *field)
{
    if (setting->flags & PM_KEY_SOURCE)
        return; /* vLLM writes the source that it does not use as null */
    if (setting->flags & PM_KEY_LABEL)
        *(const char **)field = pm_default_profile().key_label;
    else if (setting->type == PM_TYPE_TEXT || setting->type == PM_TYPE_PATH)
        *(const char **)field = NULL;
    else if (setting->type == PM_TYPE_INTEGER)
        *(int32_t *)field = PM_UNLIMITED;
    else if (setting->type == PM_TYPE_REAL)
        *(double *)field = NAN;
    else if (setting->type == PM_TYPE_IDS)
        *(pm_id_set *)field = (pm_id_set){NULL, 0};
}

static pm_status read_mapping(pm_reader *reader, pm_setting_table *table, const yaml_node_t *node,
                              bool top_level, pm_profile *profile);

static pm_status read_value(pm_reader *reader, const pm_setting *setting, yaml_node_t *node,
                            pm_profile *profile)
{
    void *field = (char *)profile + setting->offset;
    if (setting->type == PM_TYPE_PROFILES) {
        reader->profiles = node;
        return PM_OK;
    }
    if (setting->flags & PM_NULLABLE && is_null(node)) {
        read_null(setting, field);
        return PM_OK;
    }
    switch (setting->type) {
    case PM_TYPE_KEY: return read_key(reader, setting, node, source_of(profile, setting), field);
    case PM_TYPE_KEY_LIST: return read_key_list(reader, node, field);
    case PM_TYPE_CHOICE: return read_choice(reader, setting, node, field);
    case PM_TYPE_INTEGER: return read_integer(reader, setting, node, field);
    case PM_TYPE_SEED: return read_seed(reader, setting, node, field);
    case PM_TYPE_REAL: return read_real(reader, setting, node, field);
    case PM_TYPE_FLOAT: return read_float(reader, setting, node, field);
    case PM_TYPE_FLAG: return read_flag(reader, setting, node, field);
    case PM_TYPE_IDS: return read_ids(reader, setting, node, field);
    case PM_TYPE_SAMPLING:
        if (node->type != YAML_MAPPING_NODE)
            return BAD_SETTING(reader, node, "sampling must be a mapping, such as {top_p: 0.95}");
        return read_mapping(reader, pm_sampling_table, node, false, profile);
    default: return read_text(reader, setting, node, field);
    }
}

static pm_status refuse_unknown(pm_reader *reader, pm_setting_table *table, const yaml_node_t *node)
{
    const char *name = text_of(node);
    if (pm_setting_find(pm_sampling_table, name))
        return BAD_SETTING(reader, node, "%s belongs inside sampling", name);
    if (pm_setting_find(pm_config_table, name))
        return BAD_SETTING(reader, node, "%s does not belong inside sampling", name);
    if (strcmp(name, "ngram_len") == 0)
        return BAD_SETTING(reader, node,
                           "in place of ngram_len write context_width, which is 1 less");
    static const char *const of_other_markers[] = {
        "max_probability", "num_candidates", "context_history_size", "skip_first_ngram_calls"};
    for (size_t i = 0; i < PM_COUNT(of_other_markers); i++)
        if (strcmp(name, of_other_markers[i]) == 0)
            return BAD_SETTING(reader, node, "%s concerns only the tool that marks: leave it out",
                               name);
    if (strcmp(name, "<<") == 0)
        return BAD_SETTING(reader, node,
                           "YAML's << is not supported: put what profiles share at the top level");

    /* Only the leading word is shown: in `{key:123}` the key is part of the name. */
    char word[48];
    pm_redact(name, word, sizeof word);
    const size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-");
    word[length] = '\0';
    return BAD_SETTING(reader, node, "unknown setting \"%s%s\"; did you mean %s?", word,
                       name[length] ? "..." : "", pm_setting_nearest(table, word)->name);
}

/* What one mapping has given so far. */
typedef struct layer {
    const yaml_node_pair_t *first;
    const pm_setting *source, *source_b;
    const yaml_node_t *label;
} layer;

static pm_status note_key_source(pm_reader *reader, const pm_setting *setting,
                                 const yaml_node_t *node, layer *given, pm_profile *profile)
{
    const pm_setting **earlier = setting->flags & PM_KEY_B ? &given->source_b : &given->source;
    if (*earlier)
        return BAD_SETTING(reader, node, "%s and %s are both given; keep exactly one key source",
                           (*earlier)->name, setting->name);
    *earlier = setting;
    *source_of(profile, setting) =
        (pm_key_source){setting, .line = reader->has_lines ? line_of(node) : 0};
    return PM_OK;
}

static pm_status read_pair(pm_reader *reader, pm_setting_table *table, const yaml_node_pair_t *pair,
                           bool top_level, layer *given, pm_profile *profile)
{
    const yaml_node_t *name = yaml_document_get_node(&reader->document, pair->key);
    yaml_node_t *value = yaml_document_get_node(&reader->document, pair->value);
    const pm_setting *setting = pm_setting_find(table, text_of(name));
    if (!setting)
        return refuse_unknown(reader, table, name);
    for (const yaml_node_pair_t *earlier = given->first; earlier < pair; earlier++)
        if (!strcmp(text_of(yaml_document_get_node(&reader->document, earlier->key)),
                    setting->name))
            return BAD_SETTING(reader, name, "%s is given twice", setting->name);
    if (setting->flags & PM_RING_WIDE && !top_level)
        return BAD_SETTING(reader, name, "%s holds for the whole ring: move it to the top level",
                           setting->name);
    if (setting->flags & PM_KEY_SOURCE && !is_null(value))
        PM_TRY(note_key_source(reader, setting, name, given, profile));
    if (setting->flags & PM_KEY_B && !given->source_b)
        profile->source_b = (pm_key_source){0}; /* null takes an inherited one away */
    if (setting->flags & PM_KEY_LABEL)
        profile->key_label_is_empty = is_null(value);
    if (setting->flags & PM_KEY_LABEL && !is_null(value))
        given->label = name;

    PM_TRY(read_value(reader, setting, value, profile));
    const char *fault = pm_sampling_fault(&profile->sampling);
    return fault ? BAD_SETTING(reader, value, "%s", fault) : PM_OK;
}

static pm_status read_mapping(pm_reader *reader, pm_setting_table *table, const yaml_node_t *node,
                              bool top_level, pm_profile *profile)
{
    layer given = {.first = node->data.mapping.pairs.start};
    for (const yaml_node_pair_t *pair = given.first; pair < node->data.mapping.pairs.top; pair++)
        PM_TRY(read_pair(reader, table, pair, top_level, &given, profile));

    const pm_setting *source = profile->source.setting;
    if (given.label && source && !(source->flags & PM_SECRET))
        return BAD_SETTING(reader, given.label,
                           "key_label needs secret_file or secret_env: beside the raw key of %s "
                           "it would change nothing",
                           source->name);
    return PM_OK;
}

pm_status pm_read_top_level(pm_reader *reader, pm_profile *top)
{
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    if (!root || is_null(root))
        return PM_OK;
    if (root->type != YAML_MAPPING_NODE)
        return BAD_SETTING(reader, root, "a config must be a mapping, of lines like `name: value`");
    return read_mapping(reader, pm_config_table, root, true, top);
}

/* Refuses a scheme's setting in `mapping` unless one of `profiles` has a use for it. */
static pm_status refuse_unread(pm_reader *reader, const yaml_node_t *mapping,
                               const pm_profile *profiles, size_t count)
{
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = yaml_document_get_node(&reader->document, pair->key);
        bool is_read = false;
        for (size_t i = 0; i < count && !is_read; i++)
            is_read = pm_profile_takes(&profiles[i], text_of(name));
        if (!is_read)
            return BAD_SETTING(reader, name, "%s belongs to another algorithm", text_of(name));
    }
    return PM_OK;
}

pm_status pm_check_top_level(pm_reader *reader)
{
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    if (!root || is_null(root))
        return PM_OK;
    return refuse_unread(reader, root, reader->config->profiles, reader->config->n_profiles);
}

static pm_status read_profile(pm_reader *reader, const yaml_node_t *node, pm_profile *profile)
{
    if (node->type != YAML_MAPPING_NODE)
        return BAD_SETTING(reader, node, "each of profiles must be a mapping with a name");
    profile->name = NULL;
    PM_TRY(read_mapping(reader, pm_config_table, node, false, profile));
    if (!profile->name)
        return BAD_SETTING(reader, node, "this profile has no name");
    if (pm_config_find(reader->config, profile->name) < reader->config->n_profiles)
        return BAD_SETTING(reader, node, "duplicate profile name \"%s\"", profile->name);
    return refuse_unread(reader, node, profile, 1);
}

pm_status pm_read_profiles(pm_reader *reader, const pm_profile *top)
{
    const yaml_node_t *list = reader->profiles;
    size_t count = 0;
    if (list && !is_null(list)) {
        if (list->type != YAML_SEQUENCE_NODE)
            return BAD_SETTING(reader, list, "profiles must be a list");
        count = count_items(list);
        if (count > PM_MAX_PROFILES)
            return PM_READER_FAIL(reader, line_of(list), PM_ERR_LIMIT,
                                  "more than the limit of %d profiles", PM_MAX_PROFILES);
    }
    pm_config *config = reader->config;
    config->profiles = pm_config_allocate(config, PM_MAX(count, 1) * sizeof *top);
    if (!config->profiles)
        return PM_READER_NO_MEMORY(reader);
    for (size_t i = 0; i < PM_MAX(count, 1); i++) {
        config->profiles[i] = *top;
        if (count)
            PM_TRY(read_profile(reader, item_at(reader, list, i), &config->profiles[i]));
        config->n_profiles++;
    }
    return PM_OK;
}
