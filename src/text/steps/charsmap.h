/*
 * The Precompiled normalizer: SentencePiece's map from strings to their replacements, applied as
 * the `tokenizers` package does it. A grapheme of up to five bytes is replaced whole by the
 * shortest key that it starts with. In any other, each character is looked up alone.
 */
#ifndef PM_TEXT_STEPS_CHARSMAP_H
#define PM_TEXT_STEPS_CHARSMAP_H

#include "base/error.h"
#include "text/steps/piece.h"

/* Threads may share one. */
typedef struct pm_charsmap pm_charsmap;

/* Checks the whole map, so that no search can leave it. Destroy it even after a failure. */
pm_status pm_charsmap_parse(pm_slice base64, pm_charsmap **map, pm_error *error);
void pm_charsmap_destroy(pm_charsmap *map);

void pm_charsmap_apply(const pm_charsmap *map, pm_revision *revision);

#endif
