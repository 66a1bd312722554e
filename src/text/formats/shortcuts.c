/* Changes to a loaded tokenizer that save time and leave every id as it is. */
#include "text/formats/loader.h"
#include "text/steps/delimiters.h"

static bool is_about_spaces(const pm_step *step, pm_rewrite_kind kind)
{
    return step->kind == PM_STEP_REWRITE && step->rewrite.kind == kind &&
           pm_slice_is(pm_buffer_slice(&step->rewrite.target), " ") &&
           pm_slice_is(pm_buffer_slice(&step->rewrite.content), PM_SPACE_MARK);
}

static bool takes_spaces_for_marks(const pm_step *step)
{
    return (step->kind == PM_STEP_ADDED && step->added->tokens.count == 0) ||
           is_about_spaces(step, PM_REWRITE_PREFIX) ||
           is_about_spaces(step, PM_REWRITE_PREFIX_FIRST);
}

/* BPE can read a space as the mark's token, which spares rewriting the whole text. */
static void leave_spaces_to_model(pm_tokenizer *tokenizer)
{
    pm_model *model = &tokenizer->model;
    const int32_t mark =
        pm_vocabulary_find_in_model(&model->vocabulary, pm_slice_of(PM_SPACE_MARK));
    if (model->kind != PM_MODEL_BPE || model->byte_level || model->ignore_merges ||
        model->whole_newlines || mark == PM_NO_ID)
        return;
    pm_step *step = &tokenizer->steps[tokenizer->n_steps - 1];
    while (step > tokenizer->steps && takes_spaces_for_marks(step))
        step--;
    if (is_about_spaces(step, PM_REWRITE_REPLACE)) {
        step->rewrite.kind = PM_REWRITE_LEFT_TO_MODEL;
        model->byte_tokens[' '] = mark;
    }
}

/* SentencePiece takes a text as one word. Cutting it where no merge crosses lets the cache work. */
static void cut_outside_merge_seams(pm_tokenizer *tokenizer)
{
    if (tokenizer->n_steps < PM_MAX_STEPS &&
        pm_model_find_merge_seams(&tokenizer->model, &tokenizer->merge_seams))
        tokenizer->steps[tokenizer->n_steps++] =
            (pm_step){.kind = PM_STEP_SPLIT, .split.merge_seams = &tokenizer->merge_seams};
}

/* Whether it leaves pieces so short that they recur. */
static bool makes_words(const pm_split *split)
{
    return pm_split_makes_words(split) || split->scan == pm_scan_from_spaces ||
           split->scan == pm_scan_between_spaces || split->scan == pm_scan_words_and_symbols;
}

static size_t count_word_steps(const pm_tokenizer *tokenizer)
{
    size_t count = 0;
    for (size_t n_later = 0; n_later < tokenizer->n_steps; n_later++) {
        const pm_step *step = &tokenizer->steps[tokenizer->n_steps - 1 - n_later];
        if ((step->kind == PM_STEP_REWRITE && step->rewrite.kind == PM_REWRITE_PREFIX_FIRST) ||
            (step->kind == PM_STEP_SPLIT && step->split.merge_seams))
            break;
        if (step->kind == PM_STEP_SPLIT && makes_words(&step->split))
            count = n_later;
    }
    return count;
}

void pm_load_shortcuts(pm_tokenizer *tokenizer)
{
    leave_spaces_to_model(tokenizer);
    cut_outside_merge_seams(tokenizer);
    tokenizer->n_word_steps = count_word_steps(tokenizer);
}
