/*
 * The free opening, on host and device. Every answer starts from the same context, so under one key
 * every first token would get the same noise. An answer is therefore drawn unmarked until its
 * tokens have been unlikely enough to make it its own. docs/scheme.md has the rule.
 */
#ifndef PM_EMBED_OPENING_H
#define PM_EMBED_OPENING_H

#include "prf/philox.h"

#include <philomark/sampling.h>

typedef struct pm_opening {
    int32_t eighths_left; /* of a nat, still to be gathered */
    int32_t length;       /* the tokens so far that came while it lasted */
} pm_opening;

/*
 * One position of an opening. A rollback leaves it in place, so that a caller who appends a token
 * that was drawn here and taken back gets that token's eighths.
 */
typedef struct pm_opening_step {
    int32_t drawn;       /* the last token drawn here after the present prefix, or PM_NO_TOKEN */
    int32_t held;        /* the last token that stood here since that draw, or PM_NO_TOKEN */
    int16_t eighths;     /* of `drawn` */
    int16_t left_before; /* for a rollback to restore */
} pm_opening_step;

/* The most that the next token can add: 0 once the opening is over. */
PM_INLINE int32_t pm_opening_left(const pm_opening *opening)
{
    return opening->length < PM_MAX_OPENING ? opening->eighths_left : 0;
}

/* Counts one more token of an opening that is not over. */
PM_INLINE void pm_opening_gather(pm_opening *opening, int32_t eighths)
{
    opening->eighths_left -= PM_MIN(eighths, opening->eighths_left);
    opening->length++;
}

/* Forgets the next position. A push there then forgets the one after it, and so on. */
PM_INLINE void pm_opening_forget(const pm_opening *opening, pm_opening_step *steps)
{
    if (opening->length < PM_MAX_OPENING)
        steps[opening->length].drawn = steps[opening->length].held = PM_NO_TOKEN;
}

/* Adds the next token of the output. It gathers nothing unless it was drawn there. */
PM_INLINE void pm_opening_push(pm_opening *opening, pm_opening_step *steps, int32_t token)
{
    if (pm_opening_left(opening) == 0)
        return;
    pm_opening_step *step = &steps[opening->length];
    step->left_before = (int16_t)opening->eighths_left;
    pm_opening_gather(opening, token == step->drawn ? step->eighths : 0);
    if (token != step->held) /* the later draws followed another token, or another draw */
        pm_opening_forget(opening, steps);
    step->held = token;
}

/* Notes a draw at the next position, before its token is pushed. */
PM_INLINE void pm_opening_note_draw(const pm_opening *opening, pm_opening_step *steps,
                                    int32_t token, int32_t eighths)
{
    if (pm_opening_left(opening) == 0)
        return;
    pm_opening_step *step = &steps[opening->length];
    step->drawn = token;
    step->held = PM_NO_TOKEN;
    step->eighths = (int16_t)eighths;
}

/* Takes the output back to its first `length` tokens. */
PM_INLINE void pm_opening_cut(pm_opening *opening, const pm_opening_step *steps, int32_t length)
{
    if (length < opening->length) {
        opening->eighths_left = steps[length].left_before;
        opening->length = length;
    }
}

#endif
