#include "text/repair/repairer.h"

#include "base/error.h"
#include "base/utf8.h"
#include "text/repair/signs.h"
#include "text/repair/steps.h"

static const struct {
    void (*run)(pm_editor *editor);
    unsigned sign; /* Without this, the step would change nothing. */
} steps[] = {
    {pm_repair_characters, PM_SIGN_ODD_BYTE},  {pm_repair_reply_marks, PM_SIGN_REPLY_MARK},
    {pm_repair_hard_wraps, PM_SIGN_OPEN_LINE}, {pm_repair_doubled_spaces, PM_SIGN_TWO_SPACES},
    {pm_repair_look_alikes, PM_SIGN_ODD_BYTE},
};

struct pm_repairer {
    pm_editor editors[PM_COUNT(steps)];
};

pm_status pm_repairer_create(pm_repairer **repairer, pm_error *error)
{
    if (!repairer)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_repairer_create: a pointer is NULL");
    *repairer = calloc(1, sizeof **repairer);
    return pm_allocated(*repairer != NULL, error);
}

void pm_repairer_destroy(pm_repairer *repairer)
{
    for (size_t i = 0; repairer && i < PM_COUNT(steps); i++)
        pm_editor_release(&repairer->editors[i]);
    free(repairer);
}

static pm_status run_steps(pm_repairer *repairer, bool keeps_edits, pm_slice *text, pm_error *error)
{
    const char *given = text->data;
    const unsigned signs = pm_signs_of_damage(*text);
    for (size_t i = 0; i < PM_COUNT(steps); i++) {
        pm_editor *editor = &repairer->editors[i];
        editor->keeps_edits = keeps_edits;
        pm_editor_start(editor, *text);
        if (signs & steps[i].sign || text->data != given) /* An edit may bring new signs. */
            steps[i].run(editor);
        PM_TRY(pm_allocated(pm_editor_finish(editor, text), error));
    }
    return PM_OK;
}

pm_status pm_repairer_run(pm_repairer *repairer, pm_slice *text, pm_error *error)
{
    return run_steps(repairer, false, text, error);
}

static pm_status check_text(const char *bytes, size_t size, pm_slice *text, pm_error *error)
{
    if (!bytes && size > 0)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "the text is NULL");
    *text = (pm_slice){bytes ? bytes : "", size};
    const size_t valid = pm_utf8_valid_prefix(*text);
    if (valid < size)
        return PM_FAIL(error, PM_ERR_FORMAT, "the text is not valid UTF-8 at byte %zu", valid);
    return PM_OK;
}

pm_status pm_repairer_repair(pm_repairer *repairer, const char *text, size_t size,
                             const char **repaired, size_t *repaired_size, pm_error *error)
{
    if (!repairer || !repaired || !repaired_size)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_repairer_repair: a pointer is NULL");
    pm_slice result;
    PM_TRY(check_text(text, size, &result, error));
    PM_TRY(run_steps(repairer, false, &result, error));
    *repaired = text ? result.data : NULL;
    *repaired_size = result.size;
    return PM_OK;
}

/* Few texts are traced, so it pays to repair those again rather than keep the edits of all. */
pm_status pm_repairer_trace(pm_repairer *repairer, const char *text, size_t size,
                            pm_byte_range *ranges, size_t n_ranges, pm_error *error)
{
    if (!repairer || (!ranges && n_ranges > 0))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_repairer_trace: a pointer is NULL");
    pm_slice result;
    PM_TRY(check_text(text, size, &result, error));
    PM_TRY(run_steps(repairer, true, &result, error));
    for (size_t i = 0; i < n_ranges; i++)
        if (ranges[i].start > ranges[i].end || ranges[i].end > result.size)
            return PM_FAIL(error, PM_ERR_ARGUMENT, "range %zu is not within the repaired text", i);
    for (size_t step = PM_COUNT(steps); step-- > 0;)
        for (size_t i = 0; i < n_ranges; i++)
            ranges[i] = pm_editor_trace(&repairer->editors[step], ranges[i]);
    return PM_OK;
}
