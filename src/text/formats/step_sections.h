/* What the readers of a tokenizer.json's normalizers and pre-tokenizers share. */
#ifndef PM_TEXT_FORMATS_STEP_SECTIONS_H
#define PM_TEXT_FORMATS_STEP_SECTIONS_H

#include "text/formats/tokenizer_json.h"

typedef struct pm_component {
    const char *type;
    pm_status (*read)(pm_loader *loader, const pm_value *object);
} pm_component;

typedef struct pm_section {
    const char *name;
    const char *sequence_key;       /* NULL if it has no Sequence. */
    const pm_component *components; /* Up to one without a type. */
} pm_section;

extern const pm_section pm_normalizer_section, pm_piece_normalizer_section,
    pm_pre_tokenizer_section;

/* These append a step, and name `place` if that passes a limit. */
pm_status pm_load_add_step(pm_loader *loader, const pm_value *place, pm_step_kind kind,
                           pm_step **step);
pm_status pm_load_add_rewrite(pm_loader *loader, const pm_value *place, pm_rewrite_kind kind,
                              pm_slice target, pm_slice content);

/* The same, for a rewrite without strings. */
static inline pm_status pm_load_add_plain_rewrite(pm_loader *loader, const pm_value *place,
                                                  pm_rewrite_kind kind)
{
    return pm_load_add_rewrite(loader, place, kind, (pm_slice){0}, (pm_slice){0});
}

#endif
