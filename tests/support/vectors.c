#include "support/vectors.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static json_object *load(const char *path)
{
    json_object *root = json_object_from_file(path);
    cr_assert_not_null(root, "cannot read %s", path);
    return root;
}

json_object *vectors_load(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/vectors/%s", PM_SOURCE_DIR, name);
    return load(path);
}

json_object *vectors_load_external(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/../shared/%s", PM_SOURCE_DIR, name);
    if (access(path, R_OK) != 0)
        cr_skip_test("needs ../shared/%s, which is third-party data", name);
    return load(path);
}

json_object *field(json_object *object, const char *name)
{
    json_object *value = NULL;
    if (!json_object_object_get_ex(object, name, &value))
        cr_assert_fail("no field %s", name);
    return value;
}

int64_t field_int(json_object *object, const char *name)
{
    return json_object_get_int64(field(object, name));
}

double field_double(json_object *object, const char *name)
{
    return json_object_get_double(field(object, name));
}

const char *field_string(json_object *object, const char *name)
{
    return json_object_get_string(field(object, name));
}

uint64_t as_key(json_object *string)
{
    return strtoull(json_object_get_string(string), NULL, 10);
}

int32_t *as_tokens(json_object *array, size_t *count)
{
    const size_t length = json_object_array_length(array);
    int32_t *tokens = calloc(length + 1, sizeof *tokens);
    if (!tokens)
        abort();
    for (size_t i = 0; i < length; i++)
        tokens[i] = (int32_t)json_object_get_int64(json_object_array_get_idx(array, i));
    if (count)
        *count = length;
    return tokens;
}
