/*
 * An input is a tokenizer's file, a line that holds only %, and a text to encode. A tiktoken file
 * is followed by its config and its script, each after a line that holds only &.
 */
#include "base/tokenizer_files.h"
#include "tokenizers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pm_slice file = {(const char *)data, size};
    const pm_slice text = take_text(&file);
    pm_slice config = take_after(&file, "\n&\n");
    const pm_slice script = take_after(&config, "\n&\n");
    const pm_companion companions[] = {
        {PM_TOKENIZER_CONFIG, {copy_of(config.data, config.size), config.size}},
        {"tokenization_x.py", {copy_of(script.data, script.size), script.size}},
    };
    pm_tokenizer_destroy(
        try_tokenizer((pm_tokenizer_source){file, companions, PM_COUNT(companions)}, text));
    for (size_t i = 0; i < PM_COUNT(companions); i++)
        free((void *)companions[i].text.data);
    return 0;
}
