/* Building a tokenizer from the sections of tokenizer.json. */
#ifndef PM_TEXT_FORMATS_TOKENIZER_JSON_H
#define PM_TEXT_FORMATS_TOKENIZER_JSON_H

#include "text/formats/document.h"
#include "text/formats/loader.h"

/* Fails with a message that begins with the place of `value`. */
#define PM_LOAD_FAIL(loader, value, status, ...)                                                   \
    PM_FAIL_AT((loader)->document, value, (loader)->error, status, __VA_ARGS__)

/* Returns `status`, and adds `place` to the message of a failure. */
static inline pm_status pm_load_locate(const pm_loader *loader, const pm_value *place,
                                       pm_status status)
{
    return status == PM_OK ? PM_OK
                           : pm_document_locate(loader->document, place, status, loader->error);
}

static inline pm_slice pm_load_text(const pm_loader *loader, const pm_value *value)
{
    return pm_value_text(loader->document, value);
}

pm_status pm_load_check_type(const pm_loader *loader, const pm_value *value, pm_value_type type,
                             const char *what);

/* A member of `object` that has the given type, or else is absent: then `member` is NULL. */
pm_status pm_load_optional(pm_loader *loader, const pm_value *object, const char *key,
                           pm_value_type type, const pm_value **member);
pm_status pm_load_required(pm_loader *loader, const pm_value *object, const char *key,
                           pm_value_type type, const pm_value **member);

/* Leaves `flag` as it is if the member is absent. */
pm_status pm_load_flag(pm_loader *loader, const pm_value *object, const char *key, bool *flag);

pm_status pm_load_id(const pm_loader *loader, const pm_value *value, int32_t *id);

/* Accepts a member that cannot change the ids. One that no reader asks for is refused. */
static inline void pm_load_pass_over(const pm_loader *loader, const pm_value *object,
                                     const char *key)
{
    pm_value_find(loader->document, object, key);
}

typedef struct pm_written_pattern {
    const pm_value *place;
    pm_slice source; /* Literal, or in Oniguruma's syntax. It lasts until the next is read. */
    bool is_literal;
} pm_written_pattern;

/* Reads the member "pattern" of a component. */
pm_status pm_load_pattern(pm_loader *loader, const pm_value *object, pm_written_pattern *pattern);

/* Makes room for the model's `tokens` and for the added ones. */
pm_status pm_load_prepare_vocabulary(pm_loader *loader, const pm_value *root,
                                     const pm_value *tokens);

/* pm_load_model for a `section` that is Unigram. */
pm_status pm_load_unigram(pm_loader *loader, const pm_value *root, const pm_value *section);

/* The sections, in the order in which they must be read. */
pm_status pm_load_model(pm_loader *loader, const pm_value *root);
pm_status pm_load_steps(pm_loader *loader, const pm_value *root);
pm_status pm_load_added_tokens(pm_loader *loader, const pm_value *root);

/* Of the "model" section, once the vocabulary is read. */
pm_status pm_load_merges(pm_loader *loader, const pm_value *section);

/* The whole of a tekken.json. */
pm_status pm_load_tekken(pm_loader *loader, const pm_value *root);

#endif
