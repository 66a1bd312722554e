/* An input is a tokenizer.json, a line that holds only %, and a text to encode. */
#include "tokenizers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pm_slice file = {(const char *)data, size};
    const pm_slice text = take_text(&file);
    pm_tokenizer_destroy(try_tokenizer(file, text));
    return 0;
}
