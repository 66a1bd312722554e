/* Reading known answers from JSON. A missing file or field fails the running test. */
#ifndef PM_TESTS_VECTORS_H
#define PM_TESTS_VECTORS_H

#include <json.h>
#include <stddef.h>
#include <stdint.h>

/* Loads tests/vectors/<name>. Release it with json_object_put. */
json_object *vectors_load(const char *name);

/* Loads <name> from the optional folder of third-party data, or skips the running test. */
json_object *vectors_load_external(const char *name);

/* A field that must exist. JSON's null comes back as NULL. */
json_object *field(json_object *object, const char *name);
int64_t field_int(json_object *object, const char *name);
double field_double(json_object *object, const char *name);
const char *field_string(json_object *object, const char *name);

/* A 64-bit number that is stored as a decimal string. */
uint64_t as_key(json_object *string);

/* Copies an array of integers to memory that the caller frees. `count` may be NULL. */
int32_t *as_tokens(json_object *array, size_t *count);

/* Declares `item` and runs the statement that follows for each element of `array`. */
#define FOR_EACH(item, array)                                                                      \
    for (size_t item##_index = 0; item##_index < json_object_array_length(array); item##_index++)  \
        for (json_object * (item) = json_object_array_get_idx(array, item##_index); item;          \
             (item) = NULL)

#endif
