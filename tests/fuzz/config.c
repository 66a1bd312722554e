/* An input is a config. It is read once as a file's text, and once as an override's value. */
#include "fuzz.h"

#include <philomark/config.h>

#include <stdbool.h>
#include <string.h>

#define FOLDER PM_SOURCE_DIR "/tests/released/0.1.0/stored/config"

/* A slash, plain or escaped, would let a key's path leave the folder and reach a device. */
static bool may_hold_a_slash(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '/' || (text[i] == '\\' && i + 1 < size && strchr("xuU", text[i + 1])))
            return true;
    return false;
}

/* A description must parse to itself, unless it hides an inline key. */
static void check_description(const pm_config *config)
{
    char *json, *again;
    REQUIRE(pm_config_describe(config, &json, NULL) == PM_OK);
    pm_config *rebuilt;
    const pm_status status = pm_config_parse(json, strlen(json), NULL, &rebuilt, NULL);
    if (strstr(json, "\"key\": \"(hidden)\"") || strstr(json, "\"key_b\": \"(hidden)\"") ||
        strstr(json, "\"keys\": \"(hidden)\"")) {
        REQUIRE(status != PM_OK);
    } else if (status != PM_ERR_LIMIT) {
        REQUIRE(status == PM_OK && pm_config_describe(rebuilt, &again, NULL) == PM_OK);
        REQUIRE(strcmp(json, again) == 0);
        pm_string_destroy(again);
    }
    pm_config_destroy(rebuilt);
    pm_string_destroy(json);
}

static void check_outcome(pm_status status, pm_config *config, const pm_error *error)
{
    if (status == PM_OK)
        check_description(config);
    else
        REQUIRE(!config && error->message[0] && !strpbrk(error->message, "\n\r\x1B"));
    pm_config_destroy(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *yaml = (const char *)data;
    if (may_hold_a_slash(yaml, size))
        return 0;
    REQUIRE(setenv("S", "000102030405060708090a0b0c0d0e0f", 0) == 0 && setenv("K", "42", 0) == 0);

    pm_config *config;
    pm_error error = {""};
    pm_status status = pm_config_parse(yaml, size, FOLDER, &config, &error);
    check_outcome(status, config, &error);

    char *value = strndup(yaml, size);
    REQUIRE(value);
    const pm_override overrides[] = {{"key_env", "K"}, {"profiles", value}};
    error.message[0] = '\0';
    status = pm_config_create(NULL, overrides, 2, &config, &error);
    check_outcome(status, config, &error);
    free(value);
    return 0;
}
