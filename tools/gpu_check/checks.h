/* Each check holds the CUDA back end to known answers, or to the scalar reference. */
#ifndef PM_GPU_CHECK_CHECKS_H
#define PM_GPU_CHECK_CHECKS_H

#include "trial.h"

/* arithmetic.c */
void check_arithmetic(trial *t);

/* vectors.c */
void check_prf_vectors(trial *t);
void check_draw_vectors(trial *t);
void check_mask_vectors(trial *t);

/* stateless.c */
void check_mask(trial *t);
void check_draw(trial *t);
void check_wide_rows(trial *t);
void check_many_rows(trial *t);
void check_alignment(trial *t);
void check_scan_turns(trial *t);
void check_second_draws(trial *t);
void check_nucleus_edge(trial *t);
void check_repeatability(trial *t);
void check_far_rows(trial *t);

/* filters.c */
void check_small_top_k(trial *t);
void check_probabilities(trial *t);
void check_drafts(trial *t);

/* stateful.c */
void check_sampler(trial *t);
void check_penalties(trial *t);
void check_graph_replay(trial *t);
void check_two_streams(trial *t);

/* opening.c */
void check_opening(trial *t);

#endif
