/*
 * The public structs that start with `struct_size`. A caller's may be shorter than ours or longer,
 * so the library works on a copy of its own, and only the bytes that both know cross over.
 *
 * A new member goes at the end, leaves no padding, and takes 0 to mean "as before".
 */
#ifndef PM_BASE_SIZED_H
#define PM_BASE_SIZED_H

#include "base/error.h"
#include "base/portable.h"

/* The last member of each when it was first released. These never change. */
#define PM_FIRST_END_pm_calibration after
#define PM_FIRST_END_pm_calibrator_options max_memory
#define PM_FIRST_END_pm_chooser_options reserved
#define PM_FIRST_END_pm_config_info p_value_threshold
#define PM_FIRST_END_pm_counts finished
#define PM_FIRST_END_pm_draft_args statuses
#define PM_FIRST_END_pm_draw_args statuses
#define PM_FIRST_END_pm_group_set_options max_memory
#define PM_FIRST_END_pm_mask_args statuses
#define PM_FIRST_END_pm_profile_info context_width
#define PM_FIRST_END_pm_request num_stop_tokens
#define PM_FIRST_END_pm_sampler_options warn_user
#define PM_FIRST_END_pm_score is_watermarked
#define PM_FIRST_END_pm_step_args statuses
#define PM_FIRST_END_pm_text_input n_weights

#define PM_FIRST_SIZE(type)                                                                        \
    (offsetof(type, PM_FIRST_END_##type) + sizeof(__typeof__(((type *)0)->PM_FIRST_END_##type)))

static inline pm_status pm_check_sized(const char *type, const void *given, size_t size,
                                       size_t first_size, pm_error *error)
{
    if (!given)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "the %s is NULL", type);
    if (size < first_size)
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "%s.struct_size is %zu, but must be at least %zu; "
                       "start from the struct's _INIT macro",
                       type, size, first_size);
    return PM_OK;
}

/* Accepts a caller's struct of any release. */
#define PM_CHECK_SIZED(type, given, error)                                                         \
    pm_check_sized(#type, given, (given) ? (given)->struct_size : 0, PM_FIRST_SIZE(type), error)

/* Copies what two such structs share after their `struct_size`, which has `skipped` bytes. */
static inline pm_status pm_copy_sized(void *to, const void *from, size_t shared, size_t skipped)
{
    memcpy((char *)to + skipped, (const char *)from + skipped, shared - skipped);
    return PM_OK;
}

/* Fills a caller's struct, once it is checked, from `ours`, whose `struct_size` is not read. */
#define PM_WRITE_SIZED(given, ours)                                                                \
    pm_copy_sized(given, ours, PM_MIN((given)->struct_size, sizeof *(ours)),                       \
                  sizeof(ours)->struct_size)

/* Checks a caller's struct and copies it into `ours`, where the members that it lacks are 0. */
#define PM_READ_SIZED(type, ours, given, error)                                                    \
    (*(ours) = (type)PM_SIZED_INIT(type),                                                          \
     PM_CHECK_SIZED(type, given, error) != PM_OK                                                   \
         ? PM_ERR_ARGUMENT                                                                         \
         : pm_copy_sized(ours, given, PM_MIN((given)->struct_size, sizeof(type)),                  \
                         sizeof(ours)->struct_size))

#endif
