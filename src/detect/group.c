/* One group: each repeat unit counts where it first occurs, and the sums give the verdict. */
#include "detect/group.h"

#include "base/sized.h"
#include "detect/evidence.h"

#define PREFETCH_DISTANCE 16

static pm_status make_room(pm_group_set *set, pm_unit_table *units, size_t extra, pm_error *error)
{
    const size_t old_slots = units->n_slots, new_slots = pm_unit_table_slots_for(units, extra);
    if (new_slots == old_slots)
        return PM_OK;
    PM_TRY(pm_group_set_afford(set, new_slots * sizeof *units->slots, error));
    PM_TRY(pm_allocated(pm_unit_table_resize(units, new_slots), error));
    pm_group_set_charge(set, old_slots * sizeof *units->slots, new_slots * sizeof *units->slots);
    return PM_OK;
}

/* A text without repeats adds the very sum that it has alone, to the last bit. */
static void add_sums(pm_sums *sums, const pm_sums *whole, const pm_sums *fresh)
{
    const pm_sums *counted = fresh->n_scored == whole->n_scored ? whole : fresh;
    sums->n_tokens += whole->n_tokens;
    sums->n_scored += counted->n_scored;
    sums->score += counted->score;
    sums->mean_g += counted->mean_g;
}

static void count_if(bool is_new, pm_sums *fresh, const struct pm_exhibit_token *token)
{
    fresh->n_scored += is_new;
    fresh->score += is_new ? token->score : 0;
    fresh->mean_g += is_new ? token->mean_g : 0;
}

static void enter_exhibit(pm_group_account *account, const pm_exhibit *exhibit, unsigned forms)
{
    const size_t count = exhibit->sums.n_scored;
    pm_sums given = {0}, repaired = {0};
    for (size_t i = 0; i < PM_MIN(count, PREFETCH_DISTANCE); i++)
        pm_unit_table_prefetch(&account->units, exhibit->tokens[i].unit);
    for (size_t i = 0; i < count; i++) {
        pm_unit_table_prefetch(&account->units,
                               exhibit->tokens[PM_MIN(i + PREFETCH_DISTANCE, count - 1)].unit);
        const unsigned new_in = pm_unit_table_add(&account->units, exhibit->tokens[i].unit, forms);
        count_if(new_in & PM_AS_GIVEN, &given, &exhibit->tokens[i]);
        count_if(new_in & PM_AS_REPAIRED, &repaired, &exhibit->tokens[i]);
    }
    if (forms & PM_AS_GIVEN)
        add_sums(&account->given, &exhibit->sums, &given);
    if (forms & PM_AS_REPAIRED)
        add_sums(&account->repaired, &exhibit->sums, &repaired);
}

/* All that can fail comes first, so that a text is added whole or not at all. */
pm_status pm_group_add(pm_group *group, pm_group_evidence evidence, pm_error *error)
{
    if (!group)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "group is NULL");
    const size_t n_profiles = group->set->config->n_profiles;
    const pm_evidence_header *header;
    PM_TRY(pm_evidence_open(group->set->salt, evidence, &header, error));
    const pm_exhibit *exhibit = pm_exhibit_first(header);
    for (size_t i = 0; i < n_profiles; i++) {
        size_t n_units = 0;
        for (size_t form = 0; form < header->n_forms; form++, exhibit = pm_exhibit_next(exhibit))
            n_units += exhibit->sums.n_scored;
        PM_TRY(make_room(group->set, &group->accounts[i].units, n_units, error));
    }

    const bool is_repaired = header->n_forms == 2;
    exhibit = pm_exhibit_first(header);
    for (size_t i = 0; i < n_profiles; i++, exhibit = pm_exhibit_next(exhibit)) {
        if (is_repaired) {
            enter_exhibit(&group->accounts[i], exhibit, PM_AS_GIVEN);
            exhibit = pm_exhibit_next(exhibit);
        }
        enter_exhibit(&group->accounts[i], exhibit, is_repaired ? PM_AS_REPAIRED : PM_BOTH_FORMS);
    }
    group->has_repairs |= is_repaired;
    group->n_texts++;
    return PM_OK;
}

const char *pm_group_name(const pm_group *group, size_t *size)
{
    if (size)
        *size = group ? group->name.size : 0;
    return group ? group->name.data : NULL;
}

size_t pm_group_num_texts(const pm_group *group)
{
    return group ? group->n_texts : 0;
}

static pm_finding find(const pm_group *group, size_t profile, bool is_repaired)
{
    const pm_mark *mark = &group->set->config->profiles[profile].mark;
    const pm_group_account *account = &group->accounts[profile];
    const pm_sums sums = is_repaired ? account->repaired : account->given;
    return (pm_finding){profile, is_repaired, sums,
                        mark->scheme->log_tail(mark, sums.n_scored, NULL, sums.score)};
}

/* Judges the best trial of the profiles from `first` up to `end`. It pays for the whole ring. */
static pm_score judge(const pm_group *group, size_t first, size_t end)
{
    const pm_config *config = group->set->config;
    const size_t n_forms = group->has_repairs ? 2 : 1;
    pm_finding best = {.log_p = INFINITY};
    for (size_t form = 0; form < n_forms; form++) {
        for (size_t profile = first; profile < end; profile++) {
            const pm_finding next = find(group, profile, form == 1);
            if (next.log_p < best.log_p)
                best = next;
        }
    }
    return pm_finding_judge(&best, config, n_forms * config->n_profiles);
}

pm_status pm_group_score(const pm_group *group, pm_score *score, pm_error *error)
{
    if (!group)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "group is NULL");
    PM_TRY(PM_CHECK_SIZED(pm_score, score, error));
    const pm_score found = judge(group, 0, group->set->config->n_profiles);
    return PM_WRITE_SIZED(score, &found);
}

pm_status pm_group_score_profile(const pm_group *group, size_t profile, pm_score *score,
                                 pm_error *error)
{
    if (!group || profile >= group->set->config->n_profiles)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "group is NULL, or has no profile %zu", profile);
    PM_TRY(PM_CHECK_SIZED(pm_score, score, error));
    const pm_score found = judge(group, profile, profile + 1);
    return PM_WRITE_SIZED(score, &found);
}
