/*
 * An input is a GGUF file, a line that holds only %, and a text to encode. The file must mean the
 * same from memory and from a disk.
 */
#include "base/gguf.h"
#include "base/tokenizer_files.h"
#include "tokenizers.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pm_slice file = {(const char *)data, size};
    const pm_slice text = take_text(&file);
    if (!pm_gguf_has_magic(file))
        return 0;
    char path[] = "/tmp/philomark-fuzz-XXXXXX";
    const int descriptor = mkstemp(path);
    REQUIRE(descriptor >= 0 && pm_write_all(descriptor, file.data, file.size) == 0);

    pm_tokenizer *loaded;
    uint8_t digest[PM_DIGEST_SIZE];
    const pm_status status = pm_tokenizer_load(path, &loaded, NULL);
    const int cause = pm_digest_file(path, digest);
    close(descriptor);
    unlink(path);

    pm_tokenizer *parsed = try_tokenizer((pm_tokenizer_source){.file = file}, text);
    REQUIRE((status == PM_OK) == (parsed != NULL));
    if (parsed)
        REQUIRE(cause == 0 &&
                memcmp(pm_tokenizer_fingerprint(parsed), pm_tokenizer_fingerprint(loaded),
                       PM_TOKENIZER_FINGERPRINT_SIZE) == 0);
    pm_tokenizer_destroy(parsed);
    pm_tokenizer_destroy(loaded);
    return 0;
}
