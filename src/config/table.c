#include "config/table.h"

#include "prf/philox.h"

#include <math.h>

#define AT(member) .offset = offsetof(pm_profile, member)
#define FROM(first, last) .low = (first), .high = (last)

static const char *const algorithms[] = {"gumbel", "dual_key_gumbel", NULL};
static const char *const prfs[] = {"philox", NULL};
static const char *const repeat_modes[] = {"none", "single_turn", "all", NULL};

static const pm_setting config_table[] = {
    {"name", PM_TYPE_TEXT, PM_DETECTS, AT(name)},
    {"key", PM_TYPE_KEY, PM_KEY_SOURCE | PM_NULLABLE, AT(key)},
    {"key_file", PM_TYPE_PATH, PM_KEY_SOURCE | PM_NULLABLE, AT(source.where)},
    {"key_env", PM_TYPE_TEXT, PM_KEY_SOURCE | PM_NULLABLE, AT(source.where)},
    {"secret_file", PM_TYPE_PATH, PM_KEY_SOURCE | PM_SECRET | PM_NULLABLE, AT(source.where)},
    {"secret_env", PM_TYPE_TEXT, PM_KEY_SOURCE | PM_SECRET | PM_NULLABLE, AT(source.where)},
    {"key_label", PM_TYPE_TEXT, PM_KEY_LABEL | PM_NULLABLE, AT(key_label)},
    {"algorithm", PM_TYPE_CHOICE, PM_VLLM | PM_DETECTS, AT(algorithm), .choices = algorithms},
    {"alpha", PM_TYPE_REAL, PM_VLLM | PM_DETECTS, AT(alpha), FROM(0, 1)},
    {"prf", PM_TYPE_CHOICE, PM_VLLM | PM_DETECTS, AT(prf), .choices = prfs},
    {"context_width", PM_TYPE_INTEGER, PM_VLLM | PM_DETECTS, AT(context_width),
     FROM(1, PM_MAX_CONTEXT_WIDTH)},
    {"deduplicate_contexts", PM_TYPE_CHOICE, PM_VLLM, AT(repeats), .choices = repeat_modes},
    {"deduplicate_contexts_max_history", PM_TYPE_INTEGER, PM_VLLM | PM_NULLABLE, AT(max_history),
     FROM(1, INT32_MAX)},
    {"opening_nats", PM_TYPE_REAL, PM_NULLABLE, AT(opening_nats), FROM(0, 32)},
    {"sampling", PM_TYPE_SAMPLING, PM_NULLABLE, AT(sampling)},
    {"tokenizer", PM_TYPE_PATH, PM_DETECTS | PM_NULLABLE, AT(tokenizer)},
    {"deduplicate_scores", PM_TYPE_FLAG, PM_DETECTS, AT(deduplicate_scores)},
    {"strip_token_ids", PM_TYPE_IDS, PM_DETECTS | PM_NULLABLE, AT(strip)},
    {"exclusions", PM_TYPE_PATH, PM_DETECTS | PM_NULLABLE, AT(exclusions)},
    {"p_value_threshold", PM_TYPE_REAL, PM_RING_WIDE | PM_DETECTS | PM_OPEN_RANGE,
     AT(p_value_threshold), FROM(0, 1)},
    {"min_scored_tokens", PM_TYPE_INTEGER, PM_RING_WIDE | PM_DETECTS, AT(min_scored_tokens),
     FROM(0, INT32_MAX)},
    {"active", PM_TYPE_TEXT, PM_RING_WIDE | PM_NULLABLE, AT(active)},
    {"profiles", PM_TYPE_PROFILES, .flags = PM_RING_WIDE | PM_NULLABLE},
    {"allow_target_only_watermarking", PM_TYPE_FLAG, .flags = PM_IGNORED},
    {"enforce", PM_TYPE_FLAG, .flags = PM_IGNORED},
    {.name = NULL},
};

static const pm_setting sampling_table[] = {
    {"temperature", PM_TYPE_FLOAT, AT(sampling.temperature)},
    {"top_k", PM_TYPE_INTEGER, AT(sampling.top_k), FROM(0, INT32_MAX)},
    {"top_p", PM_TYPE_FLOAT, AT(sampling.top_p)},
    {"min_p", PM_TYPE_FLOAT, AT(sampling.min_p)},
    {"repetition_penalty", PM_TYPE_FLOAT, AT(sampling.repetition_penalty)},
    {"frequency_penalty", PM_TYPE_FLOAT, AT(sampling.frequency_penalty)},
    {"presence_penalty", PM_TYPE_FLOAT, AT(sampling.presence_penalty)},
    {.name = NULL},
};

const pm_setting *pm_config_table(void)
{
    return config_table;
}

const pm_setting *pm_sampling_table(void)
{
    return sampling_table;
}

/* Marked text depends on the defaults of the scheme: those may never change. */
pm_profile pm_default_profile(void)
{
    return (pm_profile){
        .name = "default",
        .key_label = "default",
        .algorithm = PM_GUMBEL,
        .alpha = 0.1,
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

const char *pm_algorithm_name(const pm_profile *profile)
{
    return algorithms[profile->algorithm];
}

const pm_setting *pm_setting_find(const pm_setting *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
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

const pm_setting *pm_setting_nearest(const pm_setting *table, const char *name)
{
    const pm_setting *nearest = table;
    double least = 1;
    for (; table->name; table++) {
        /* Relative to the lengths, or the shortest names would be nearest to everything. */
        const double distance =
            (double)edit_distance(table->name, name) / (double)(strlen(table->name) + strlen(name));
        if (distance < least) {
            least = distance;
            nearest = table;
        }
    }
    return nearest;
}
