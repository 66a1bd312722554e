/* Detection on text: a pm_detector, and an encoder for each distinct tokenizer of its ring. */
#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/sized.h"
#include "text/repair/repairer.h"

#include <philomark/text.h>

#include <stdatomic.h>

enum { NO_TOKENIZER = -1 };

typedef struct member {
    char *name;
    int tokenizer; /* An index, or NO_TOKENIZER. */
} member;

/* What a detector shares with its clones. Only `owners` ever changes. */
typedef struct ring {
    atomic_size_t owners;
    PM_ARRAY(pm_tokenizer *) tokenizers;
    bool repairs_text;
    size_t n_profiles;
    member profiles[];
} ring;

/* One tokenizer's state in one thread. */
typedef struct lane {
    pm_encoder *encoder; /* Made when it is first needed. */
    pm_sequence sequence;
    pm_buffer kept; /* The ids of the text as given, while the encoder has its repair. */
} lane;

struct pm_text_detector {
    ring *ring;
    pm_detector *base;
    pm_repairer *repairer;         /* NULL unless the ring repairs text. */
    lane *lanes;                   /* By tokenizer. */
    pm_sequence *given, *repaired; /* By profile. */
    PM_ARRAY(pm_byte_range) span_bytes;
};

static void leave_ring(ring *shared)
{
    if (!shared || atomic_fetch_sub(&shared->owners, 1) > 1)
        return;
    for (size_t i = 0; i < shared->tokenizers.count; i++)
        pm_tokenizer_destroy(shared->tokenizers.items[i]);
    for (size_t i = 0; i < shared->n_profiles; i++)
        free(shared->profiles[i].name);
    free(shared->tokenizers.items);
    free(shared);
}

/* Loads a tokenizer, and keeps it unless the ring has its equal. */
static pm_status add_tokenizer(ring *shared, const char *path, int *index, pm_error *error)
{
    pm_tokenizer *loaded;
    PM_TRY(pm_tokenizer_load(path, &loaded, error));
    for (*index = 0; (size_t)*index < shared->tokenizers.count; ++*index) {
        if (memcmp(pm_tokenizer_fingerprint(shared->tokenizers.items[*index]),
                   pm_tokenizer_fingerprint(loaded), PM_TOKENIZER_FINGERPRINT_SIZE) == 0) {
            pm_tokenizer_destroy(loaded);
            return PM_OK;
        }
    }
    const bool is_kept = PM_PUSH(shared->tokenizers, loaded);
    if (!is_kept)
        pm_tokenizer_destroy(loaded);
    return pm_allocated(is_kept, error);
}

static pm_status add_profile(ring *shared, const pm_config *config, size_t index, pm_error *error)
{
    pm_profile_info info = PM_PROFILE_INFO_INIT, earlier = PM_PROFILE_INFO_INIT;
    PM_TRY(pm_config_get_profile(config, index, &info, error));
    member *added = &shared->profiles[index];
    *added = (member){strdup(info.name), NO_TOKENIZER};
    PM_TRY(pm_allocated(added->name != NULL, error));
    if (!info.tokenizer)
        return PM_OK;
    for (size_t i = 0; i < index; i++) {
        PM_TRY(pm_config_get_profile(config, i, &earlier, error));
        if (earlier.tokenizer && strcmp(earlier.tokenizer, info.tokenizer) == 0) {
            added->tokenizer = shared->profiles[i].tokenizer;
            return PM_OK;
        }
    }
    return add_tokenizer(shared, info.tokenizer, &added->tokenizer, error);
}

static pm_status make_thread_state(pm_text_detector *detector, pm_error *error)
{
    detector->lanes = calloc(detector->ring->n_profiles, sizeof *detector->lanes);
    detector->given = calloc(detector->ring->n_profiles, sizeof *detector->given);
    detector->repaired = calloc(detector->ring->n_profiles, sizeof *detector->repaired);
    PM_TRY(pm_allocated(detector->lanes && detector->given && detector->repaired, error));
    return detector->ring->repairs_text ? pm_repairer_create(&detector->repairer, error) : PM_OK;
}

static pm_status fill_from_config(pm_text_detector *detector, const pm_config *config,
                                  pm_error *error)
{
    pm_config_info info = PM_CONFIG_INFO_INIT;
    PM_TRY(pm_config_get_info(config, &info, error));
    ring *shared = detector->ring = calloc(1, sizeof(ring) + info.n_profiles * sizeof(member));
    PM_TRY(pm_allocated(shared != NULL, error));
    atomic_init(&shared->owners, 1);
    shared->repairs_text = info.repair_text;
    shared->n_profiles = info.n_profiles;
    for (size_t i = 0; i < info.n_profiles; i++)
        PM_TRY(add_profile(shared, config, i, error));
    PM_TRY(pm_detector_create(config, &detector->base, error));
    return make_thread_state(detector, error);
}

static pm_status fill_from_original(pm_text_detector *detector, const pm_text_detector *original,
                                    pm_error *error)
{
    detector->ring = original->ring;
    atomic_fetch_add(&detector->ring->owners, 1);
    PM_TRY(pm_detector_clone(original->base, &detector->base, error));
    return make_thread_state(detector, error);
}

static pm_status keep_if_whole(pm_text_detector **detector, pm_status status)
{
    if (status != PM_OK) {
        pm_text_detector_destroy(*detector);
        *detector = NULL;
    }
    return status;
}

pm_status pm_text_detector_create(const pm_config *config, pm_text_detector **detector,
                                  pm_error *error)
{
    if (!config || !detector)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_text_detector_create: a pointer is NULL");
    *detector = calloc(1, sizeof **detector);
    PM_TRY(pm_allocated(*detector != NULL, error));
    return keep_if_whole(detector, fill_from_config(*detector, config, error));
}

pm_status pm_text_detector_clone(const pm_text_detector *detector, pm_text_detector **clone,
                                 pm_error *error)
{
    if (!detector || !clone)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_text_detector_clone: a pointer is NULL");
    *clone = calloc(1, sizeof **clone);
    PM_TRY(pm_allocated(*clone != NULL, error));
    return keep_if_whole(clone, fill_from_original(*clone, detector, error));
}

void pm_text_detector_destroy(pm_text_detector *detector)
{
    if (!detector)
        return;
    for (size_t i = 0; detector->lanes && i < detector->ring->tokenizers.count; i++) {
        pm_encoder_destroy(detector->lanes[i].encoder);
        pm_buffer_free(&detector->lanes[i].kept);
    }
    pm_repairer_destroy(detector->repairer);
    free(detector->lanes);
    free(detector->given);
    free(detector->repaired);
    free(detector->span_bytes.items);
    pm_detector_destroy(detector->base);
    leave_ring(detector->ring);
    free(detector);
}

const pm_tokenizer *pm_text_detector_tokenizer(const pm_text_detector *detector, size_t profile)
{
    if (!detector || profile >= detector->ring->n_profiles)
        return NULL;
    const int index = detector->ring->profiles[profile].tokenizer;
    return index == NO_TOKENIZER ? NULL : detector->ring->tokenizers.items[index];
}

pm_detector *pm_text_detector_base(pm_text_detector *detector)
{
    return detector ? detector->base : NULL;
}

static pm_status find_lane(pm_text_detector *detector, size_t index, lane **found, pm_error *error)
{
    const ring *shared = detector->ring;
    const int tokenizer = shared->profiles[index].tokenizer;
    if (tokenizer == NO_TOKENIZER)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "text needs a tokenizer, and the profile \"%s\" has none: set \"tokenizer\" "
                       "to the model's tokenizer.json or GGUF file",
                       shared->profiles[index].name);
    *found = &detector->lanes[tokenizer];
    if ((*found)->encoder)
        return PM_OK;
    return pm_encoder_create(shared->tokenizers.items[tokenizer], &(*found)->encoder, error);
}

pm_status pm_text_detector_encode(pm_text_detector *detector, size_t profile, const char *text,
                                  size_t size, const int32_t **tokens, size_t *n_tokens,
                                  const pm_byte_range **offsets, pm_error *error)
{
    if (!detector || profile >= detector->ring->n_profiles)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "pm_text_detector_encode: no such profile");
    lane *found;
    PM_TRY(find_lane(detector, profile, &found, error));
    return pm_encoder_encode(found->encoder, text, size, tokens, n_tokens, offsets, error);
}

/* Gives each profile its ids. */
static pm_status encode_for_ring(pm_text_detector *detector, pm_slice text, pm_sequence *sequences,
                                 pm_error *error)
{
    for (size_t i = 0; i < detector->ring->tokenizers.count; i++)
        detector->lanes[i].sequence.tokens = NULL;
    for (size_t i = 0; i < detector->ring->n_profiles; i++) {
        lane *found;
        PM_TRY(find_lane(detector, i, &found, error));
        if (!found->sequence.tokens)
            PM_TRY(pm_encoder_encode(found->encoder, text.data, text.size, &found->sequence.tokens,
                                     &found->sequence.n_tokens, NULL, error));
        sequences[i] = found->sequence;
    }
    return PM_OK;
}

/* Fills `detector->given`, and says how many of them count. */
static pm_status gather_given(pm_text_detector *detector, const pm_text_input *input, size_t *count,
                              pm_error *error)
{
    pm_sequence *first = detector->given;
    *first = (pm_sequence){input->tokens, input->n_tokens, NULL};
    *count = input->text && detector->ring->tokenizers.count > 1 ? detector->ring->n_profiles : 1;
    if (input->text)
        PM_TRY(encode_for_ring(detector, (pm_slice){input->text, input->size}, first, error));
    if (input->weights && *count > 1)
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "weights cannot go with text when the profiles' tokenizers differ");
    if (input->weights && input->n_weights != first->n_tokens)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "there are %zu weights for %zu tokens",
                       input->n_weights, first->n_tokens);
    first->weights = input->weights;
    return PM_OK;
}

/* Fills `detector->repaired`, after it has moved the given ids out of the encoders' way. */
static pm_status gather_repaired(pm_text_detector *detector, pm_slice repaired, pm_error *error)
{
    const ring *shared = detector->ring;
    for (size_t i = 0; i < shared->tokenizers.count; i++) {
        lane *own = &detector->lanes[i];
        const size_t size = own->sequence.n_tokens * sizeof *own->sequence.tokens;
        pm_buffer_clear(&own->kept);
        PM_TRY(pm_allocated(pm_buffer_append(&own->kept, own->sequence.tokens, size), error));
    }
    for (size_t i = 0; i < shared->n_profiles; i++)
        detector->given[i].tokens =
            (const int32_t *)detector->lanes[shared->profiles[i].tokenizer].kept.data;
    return encode_for_ring(detector, repaired, detector->repaired, error);
}

/* An input as pm_detector_examine_both takes it, beside `detector->given`. */
typedef struct forms {
    size_t n_sequences;
    const pm_sequence *repaired; /* NULL if repair changed nothing. */
    pm_slice repaired_text;
} forms;

static pm_status gather_forms(pm_text_detector *detector, const pm_text_input *input, forms *found,
                              pm_error *error)
{
    if (!detector || (!input->text && input->size > 0))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "a pointer is NULL: the detector or the text");
    *found = (forms){.repaired_text = {input->text, input->size}};
    PM_TRY(gather_given(detector, input, &found->n_sequences, error));
    if (detector->repairer && input->text && !input->weights)
        PM_TRY(pm_repairer_run(detector->repairer, &found->repaired_text, error));
    if (found->repaired_text.data == input->text)
        return PM_OK;
    found->repaired = detector->repaired;
    return gather_repaired(detector, found->repaired_text, error);
}

/* Few texts have spans, so it pays to encode those again rather than track offsets for all. */
static pm_status locate_spans(pm_text_detector *detector, pm_slice given, pm_slice repaired,
                              const pm_score *score, pm_error *error)
{
    const pm_slice scored = score->repaired ? repaired : given;
    const int32_t *tokens;
    size_t n_tokens;
    const pm_byte_range *offsets;
    PM_TRY(pm_text_detector_encode(detector, score->profile, scored.data, scored.size, &tokens,
                                   &n_tokens, &offsets, error));
    PM_TRY(pm_allocated(PM_GROW(detector->span_bytes, score->n_spans), error));
    pm_byte_range *bytes = detector->span_bytes.items;
    for (size_t i = 0, taken = 0; i < score->n_spans; i++) {
        /* A character that two spans share goes to the first. */
        const size_t start = PM_MAX(offsets[score->spans[i].token_start].start, taken);
        taken = PM_MAX(offsets[score->spans[i].token_end - 1].end, start);
        bytes[i] = (pm_byte_range){start, taken};
    }
    if (!score->repaired)
        return PM_OK;
    return pm_repairer_trace(detector->repairer, given.data, given.size, bytes, score->n_spans,
                             error);
}

pm_status pm_text_detector_examine(pm_text_detector *detector, const pm_text_input *input,
                                   uint32_t flags, pm_score *score,
                                   const pm_byte_range **span_bytes, pm_error *error)
{
    pm_text_input answer;
    PM_TRY(PM_READ_SIZED(pm_text_input, &answer, input, error));
    PM_TRY(PM_CHECK_SIZED(pm_score, score, error));
    forms text;
    PM_TRY(gather_forms(detector, &answer, &text, error));

    pm_score found = PM_SCORE_INIT;
    PM_TRY(pm_detector_examine_both(detector->base, detector->given, text.repaired,
                                    text.n_sequences, flags, &found, error));
    if (span_bytes) {
        const bool has_bytes = answer.text && found.n_spans > 0;
        if (has_bytes)
            PM_TRY(locate_spans(detector, (pm_slice){answer.text, answer.size}, text.repaired_text,
                                &found, error));
        *span_bytes = has_bytes ? detector->span_bytes.items : NULL;
    }
    return PM_WRITE_SIZED(score, &found);
}

pm_status pm_group_set_examine_text(const pm_group_set *set, pm_text_detector *detector,
                                    const pm_text_input *input, pm_group_evidence *evidence,
                                    pm_error *error)
{
    pm_text_input answer;
    PM_TRY(PM_READ_SIZED(pm_text_input, &answer, input, error));
    forms text;
    PM_TRY(gather_forms(detector, &answer, &text, error));
    return pm_group_set_examine(set, detector->base, detector->given, text.repaired,
                                text.n_sequences, evidence, error);
}
