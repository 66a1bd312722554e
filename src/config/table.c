#include "config/table.h"

#include "prf/context.h"

#include <math.h>

#define AT(member) PM_MEMBER(pm_profile, member)
#define LIST_SOURCE (PM_KEY_SOURCE | PM_LIST_SOURCE | PM_NULLABLE)
#define KEY_B_SOURCE (PM_KEY_SOURCE | PM_KEY_B | PM_NULLABLE)

_Static_assert(offsetof(pm_profile, for_scheme) == 0, "a scheme's offsets must hold for a profile");

static const char *algorithm_name(size_t index)
{
    return pm_scheme_at(index) ? pm_scheme_at(index)->name : NULL;
}

static const char *prf_name(size_t index)
{
    return pm_prf_at(index) ? pm_prf_at(index)->name : NULL;
}

static const char *repeat_mode_name(size_t index)
{
    static const char *const names[] = {"none", "single_turn", "all"};
    return index < PM_COUNT(names) ? names[index] : NULL;
}

/* The fingerprint hashes these in order, so none may move past another. */
static const pm_setting common_rows[] = {
    {"name", PM_TYPE_TEXT, PM_ALWAYS_HASHED, AT(name)},
    {"key", PM_TYPE_KEY, PM_KEY_SOURCE | PM_VLLM | PM_ALWAYS_HASHED | PM_NULLABLE, AT(key)},
    {"key_file", PM_TYPE_PATH, PM_KEY_SOURCE | PM_NULLABLE, AT(source.where)},
    {"key_env", PM_TYPE_TEXT, PM_KEY_SOURCE | PM_NULLABLE, AT(source.where)},
    {"secret_file", PM_TYPE_PATH, PM_KEY_SOURCE | PM_SECRET | PM_NULLABLE, AT(source.where)},
    {"secret_env", PM_TYPE_TEXT, PM_KEY_SOURCE | PM_SECRET | PM_NULLABLE, AT(source.where)},
    {"keys", PM_TYPE_KEY_LIST, LIST_SOURCE, AT(key_list)},
    {"keys_file", PM_TYPE_PATH, LIST_SOURCE, AT(source.where)},
    {"keys_env", PM_TYPE_TEXT, LIST_SOURCE, AT(source.where)},
    {"key_b", PM_TYPE_KEY, KEY_B_SOURCE, AT(key_b)},
    {"key_b_file", PM_TYPE_PATH, KEY_B_SOURCE, AT(source_b.where)},
    {"key_b_env", PM_TYPE_TEXT, KEY_B_SOURCE, AT(source_b.where)},
    {"key_label", PM_TYPE_TEXT, PM_KEY_LABEL | PM_NULLABLE, AT(key_label)},
    {"algorithm", PM_TYPE_CHOICE, PM_VLLM | PM_ALWAYS_HASHED, AT(algorithm),
     .choice = algorithm_name},
    {"prf", PM_TYPE_CHOICE, PM_VLLM | PM_ALWAYS_HASHED, AT(prf), .choice = prf_name},
    {"context_width", PM_TYPE_INTEGER, PM_VLLM | PM_ALWAYS_HASHED, AT(context_width),
     PM_RANGE(1, PM_MAX_CONTEXT_WIDTH)},
    {"deduplicate_contexts", PM_TYPE_CHOICE, PM_VLLM, AT(repeats), .choice = repeat_mode_name},
    {"deduplicate_contexts_max_history", PM_TYPE_INTEGER, PM_VLLM | PM_NULLABLE, AT(max_history),
     PM_RANGE(1, INT32_MAX)},
    {"opening_nats", PM_TYPE_REAL, PM_NULLABLE, AT(opening_nats), PM_RANGE(0, PM_MAX_OPENING_NATS)},
    {"sampling", PM_TYPE_SAMPLING, PM_NULLABLE, AT(sampling)},
    {"tokenizer", PM_TYPE_PATH, PM_ALWAYS_HASHED | PM_NULLABLE, AT(tokenizer)},
    {"deduplicate_scores", PM_TYPE_FLAG, PM_ALWAYS_HASHED, AT(deduplicate_scores)},
    {"strip_token_ids", PM_TYPE_IDS, PM_ALWAYS_HASHED | PM_NULLABLE, AT(strip)},
    {"exclusions", PM_TYPE_PATH, PM_ALWAYS_HASHED | PM_NULLABLE, AT(exclusions)},
    {"p_value_threshold", PM_TYPE_REAL, PM_RING_WIDE | PM_ALWAYS_HASHED | PM_OPEN_RANGE,
     AT(p_value_threshold), PM_RANGE(0, 1)},
    {"min_scored_tokens", PM_TYPE_INTEGER, PM_RING_WIDE | PM_ALWAYS_HASHED, AT(min_scored_tokens),
     PM_RANGE(0, INT32_MAX)},
    {"repair_text", PM_TYPE_FLAG, PM_RING_WIDE | PM_DETECTS, AT(repair_text)},
    {"active", PM_TYPE_TEXT, PM_RING_WIDE | PM_NULLABLE, AT(active)},
    {"profiles", PM_TYPE_PROFILES, .flags = PM_RING_WIDE | PM_ALWAYS_HASHED | PM_NULLABLE},
    {"allow_target_only_watermarking", PM_TYPE_FLAG, .flags = PM_IGNORED},
    {"enforce", PM_TYPE_FLAG, .flags = PM_IGNORED},
};

static const pm_setting sampling_rows[] = {
    {"temperature", PM_TYPE_FLOAT, AT(sampling.temperature)},
    {"top_k", PM_TYPE_INTEGER, PM_MINUS_ONE_IS_ZERO, AT(sampling.top_k), PM_RANGE(0, INT32_MAX)},
    {"top_p", PM_TYPE_FLOAT, AT(sampling.top_p)},
    {"min_p", PM_TYPE_FLOAT, AT(sampling.min_p)},
    {"repetition_penalty", PM_TYPE_FLOAT, AT(sampling.repetition_penalty)},
    {"frequency_penalty", PM_TYPE_FLOAT, AT(sampling.frequency_penalty)},
    {"presence_penalty", PM_TYPE_FLOAT, AT(sampling.presence_penalty)},
};

const pm_setting *pm_common_table(size_t index)
{
    return index < PM_COUNT(common_rows) ? &common_rows[index] : NULL;
}

const pm_setting *pm_config_table(size_t index)
{
    if (index < PM_COUNT(common_rows))
        return &common_rows[index];
    index -= PM_COUNT(common_rows);
    for (size_t i = 0; pm_scheme_at(i); i++)
        for (const pm_setting *row = pm_scheme_at(i)->settings; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

const pm_setting *pm_sampling_table(size_t index)
{
    return index < PM_COUNT(sampling_rows) ? &sampling_rows[index] : NULL;
}

/* Marked text depends on the defaults of the scheme: those may never change. */
pm_profile pm_default_profile(void)
{
    return (pm_profile){
        .for_scheme = {PM_SCHEME_DEFAULTS},
        .name = "default",
        .key_label = "default",
        .context_width = 4,
        .repeats = PM_REPEATS_SINGLE_TURN,
        .max_history = 8192,
        .opening_nats = NAN,
        .sampling = pm_neutral_sampling(),
        .deduplicate_scores = true,
        .p_value_threshold = 0.01,
        .min_scored_tokens = 32,
    };
}

const pm_setting *pm_setting_find(pm_setting_table *table, const char *name)
{
    size_t index = 0;
    while (table(index) && strcmp(table(index)->name, name) != 0)
        index++;
    return table(index);
}

bool pm_profile_takes(const pm_profile *profile, const char *name)
{
    const pm_scheme *scheme = pm_scheme_at((size_t)profile->algorithm);
    const pm_setting *common = pm_setting_find(pm_common_table, name);
    if (common && common->flags & PM_KEY_B)
        return scheme->key_form == PM_HEX_KEYS;
    if (common && common->choice == prf_name) /* `philomark init` writes the default */
        return scheme->key_form == PM_PRF_KEY || profile->prf == 0;
    const pm_setting *own = scheme->settings;
    while (own->name && strcmp(own->name, name) != 0)
        own++;
    return common || own->name;
}

bool pm_setting_offers(const pm_setting *setting, const char *text)
{
    for (size_t i = 0; setting->choice && setting->choice(i); i++)
        if (strcmp(text, setting->choice(i)) == 0)
            return true;
    return false;
}

/* Insertions and deletions only, so that a name that is cut short stays near its full form. */
static size_t edit_distance(const char *known, const char *given)
{
    enum { LONGEST = 64 };
    const size_t length = strnlen(given, LONGEST);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t above = row[j];
            const bool same_letter = (*known | 0x20) == (given[j - 1] | 0x20);
            row[j] = same_letter ? diagonal : 1 + PM_MIN(above, row[j - 1]);
            diagonal = above;
        }
    }
    return row[length];
}

const pm_setting *pm_setting_nearest(pm_setting_table *table, const char *name)
{
    size_t nearest = 0;
    double least = 1;
    for (size_t i = 0; table(i); i++) {
        /* Relative to the lengths, or the shortest names would be nearest to everything. */
        const char *known = table(i)->name;
        const double distance =
            (double)edit_distance(known, name) / (double)(strlen(known) + strlen(name));
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return table(nearest);
}
