/* A sampler with two slots in their openings, and sound arguments for each call, all on the
 * emulator. */
#ifndef PM_TESTS_KERNELS_FIXTURE_H
#define PM_TESTS_KERNELS_FIXTURE_H

#include <criterion/criterion.h>
#include <emulator.h>
#include <philomark/philomark.h>
#include <string.h>

enum { KEY = 42, ROOM = 64, WORKSPACE_SIZE = 4096 };

extern pm_error error;
extern pm_config *config;
extern pm_sampler_options options;
extern pm_sampler *sampler;
extern void *workspace;
extern pm_mask_args mask;
extern pm_draw_args draw;
extern pm_draft_args draft;
extern pm_step_args step;

void set_up(void);
void tear_down(void);

pm_status call_mask(void);
pm_status call_draw(void);
pm_status call_draft(void);

uint64_t launches_since_last_asked(void);

#endif
