/* What `philomark diagnose` found: each setting's result, and what the user should do. */
#ifndef PM_OUTPUT_DIAGNOSIS_H
#define PM_OUTPUT_DIAGNOSIS_H

#include "base/bytes.h"

#include <philomark/detect.h>

/* Starts zeroed. */
typedef struct pm_diagnosis {
    uint64_t n_texts;
    bool has_text; /* If not, all were ids, which say nothing of a tokenizer. */

    const pm_config *ring; /* From pm_config_vary. */
    pm_score *ranked;      /* One for each variant, best first. */
} pm_diagnosis;

pm_status pm_diagnosis_rank(pm_diagnosis *diagnosis, const pm_config *ring, const pm_group *pool,
                            pm_error *error);
void pm_diagnosis_release(pm_diagnosis *diagnosis);

/* A line for every variant. */
void pm_diagnosis_write_json(const pm_diagnosis *diagnosis, pm_buffer *out);

/* The best few. */
void pm_diagnosis_write_table(const pm_diagnosis *diagnosis, pm_buffer *out);

/* Ends with the YAML to use, or with the likely causes. */
void pm_diagnosis_write_advice(const pm_diagnosis *diagnosis, pm_buffer *out);

#endif
