#include "grouping.h"

#include "base/error.h"
#include "cli/cli.h"

#include <inttypes.h>

enum { WRITE_BYTES = 64 << 10 };

/* In a queue, a text's evidence follows this, and then its group's name, padded to 8 bytes. */
typedef struct queued_text {
    size_t evidence_size;
    size_t name_size;
} queued_text;

static size_t padding_after(size_t size)
{
    return -size % sizeof(uint64_t);
}

static pm_status explain_limit(pm_status status, uint64_t n_texts, pm_error *error)
{
    if (status != PM_ERR_LIMIT)
        return status;
    const pm_error cause = *error;
    return PM_FAIL(error, status,
                   "after %" PRIu64 " texts, %.200s, so no group gets a verdict; raise "
                   "--max-memory, or scan fewer texts at a time",
                   n_texts, cause.message);
}

pm_status pm_grouping_start(pm_grouping *grouping, const pm_config *config,
                            pm_text_detector *detector, bool is_pool, size_t max_memory,
                            pm_error *error)
{
    pm_config_info ring = PM_CONFIG_INFO_INIT;
    PM_TRY(pm_config_get_info(config, &ring, error));
    grouping->with_repair = ring.repair_text;
    for (size_t i = 0; i < ring.n_profiles; i++) {
        pm_profile_info profile = PM_PROFILE_INFO_INIT;
        PM_TRY(pm_config_get_profile(config, i, &profile, error));
        grouping->lacks_exclusions |= !profile.exclusions;
    }
    const pm_group_set_options options = {sizeof options, max_memory};
    PM_TRY(pm_group_set_create(pm_text_detector_base(detector), &options, &grouping->set, error));
    if (!is_pool)
        return PM_OK;
    pm_group *pool;
    return explain_limit(pm_group_set_find(grouping->set, NULL, 0, &pool, error), 0, error);
}

pm_status pm_grouping_examine(const pm_grouping *grouping, pm_text_detector *detector,
                              const pm_record *record, pm_buffer *queue, pm_error *error)
{
    const pm_text_input input = pm_record_as_input(record);
    pm_group_evidence evidence;
    PM_TRY(pm_group_set_examine_text(grouping->set, detector, &input, &evidence, error));
    pm_buffer_append(queue, &(queued_text){evidence.size, record->group.size}, sizeof(queued_text));
    pm_buffer_append(queue, evidence.data, evidence.size);
    pm_buffer_put(queue, record->group);
    pm_buffer_append(queue, &(uint64_t){0}, padding_after(record->group.size));
    return PM_OK;
}

pm_status pm_grouping_add(pm_grouping *grouping, pm_slice queue, pm_error *error)
{
    for (; queue.size > 0; grouping->n_texts++) {
        const queued_text *text = (const queued_text *)queue.data;
        const pm_group_evidence evidence = {text + 1, text->evidence_size};
        const pm_slice name = pm_slice_after(queue, sizeof *text + evidence.size);
        pm_group *group;
        pm_status status =
            pm_group_set_find(grouping->set, name.data, text->name_size, &group, error);
        if (status == PM_OK)
            status = pm_group_add(group, evidence, error);
        PM_TRY(explain_limit(status, grouping->n_texts, error));
        queue = pm_slice_after(name, text->name_size + padding_after(text->name_size));
    }
    return PM_OK;
}

/* Appends results until there are enough for one write, and moves `*group` past them. */
static pm_status judge_some(pm_grouping *grouping, const pm_group **group,
                            const pm_table_style *table, pm_buffer *out, pm_error *error)
{
    for (; *group && out->size < WRITE_BYTES; *group = pm_group_set_next(grouping->set, *group)) {
        pm_score score = PM_SCORE_INIT;
        PM_TRY(pm_group_score(*group, &score, error));
        grouping->counts.of[score.verdict]++;
        const pm_result result = {
            .score = &score, .group = *group, .with_repair = grouping->with_repair};
        pm_write_result_line(out, table, &result);
    }
    return pm_allocated(!out->failed, error);
}

pm_status pm_grouping_write(pm_grouping *grouping, const pm_output *output,
                            const pm_table_style *table, pm_error *error)
{
    pm_buffer lines = {0};
    pm_status status = PM_OK;
    for (const pm_group *group = pm_group_set_next(grouping->set, NULL); group && status == PM_OK;
         pm_buffer_clear(&lines)) {
        status = judge_some(grouping, &group, table, &lines, error);
        if (status == PM_OK)
            status = pm_cli_write(output->descriptor, pm_buffer_slice(&lines), output->name, error);
    }
    pm_buffer_free(&lines);
    return status;
}

void pm_grouping_print_summary(const pm_grouping *grouping, uint64_t n_errors, double threshold,
                               double seconds)
{
    pm_verdict_counts counts = grouping->counts;
    counts.of[PM_VERDICT_ERROR] = n_errors;
    fprintf(stderr, "Pooled %" PRIu64 " %s.\n", grouping->n_texts,
            grouping->n_texts == 1 ? "text" : "texts");
    pm_print_summary(&counts, "group", threshold, seconds);
    if (grouping->lacks_exclusions)
        fputs("Boilerplate that texts share weighs more in a group; philomark calibrate can "
              "exclude it.\n",
              stderr);
}
