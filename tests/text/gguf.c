/* Damaged and large GGUF files. The tests in Python have the ids and the other refusals. */
#include "base/gguf.h"
#include "base/tokenizer_files.h"
#include "samples.h"

#include <sys/stat.h>
#include <unistd.h>

TestSuite(gguf, .init = scratch_enter, .fini = scratch_leave);

#define FALCON PM_SOURCE_DIR "/tests/fuzz/seeds/gguf/falcon"
#define PHI_3 PM_SOURCE_DIR "/tests/fuzz/seeds/gguf/phi-3"

/* A small file, up to the end of its metadata. The caller frees it. */
static char *sample(const char *path, size_t *size)
{
    char *file;
    pm_gguf_entries entries;
    cr_assert_eq(pm_read_file(path, 8192, &file, size), 0);
    MUST(pm_gguf_parse((pm_slice){file, *size}, &entries, &error));
    *size = (size_t)(pm_slice_end(entries.items[entries.count - 1].whole) - file);
    free(entries.items);
    return file;
}

Test(gguf, refuses_metadata_that_is_cut_anywhere)
{
    size_t size;
    char *file = sample(FALCON, &size);
    pm_tokenizer *tokenizer;
    uint8_t digest[PM_DIGEST_SIZE];
    for (size_t cut = strlen("GGUF"); cut < size; cut++) {
        write_bytes("model", file, cut);
        MUST_REFUSE(pm_tokenizer_parse(file, cut, &tokenizer, &error), PM_ERR_FORMAT, "cut short");
        MUST_REFUSE(pm_tokenizer_load("model", &tokenizer, &error), PM_ERR_FORMAT, "cut short");
        cr_assert_neq(pm_digest_file("model", digest), 0);
    }
    MUST(pm_tokenizer_parse(file, size, &tokenizer, &error));
    pm_tokenizer_destroy(tokenizer);
    free(file);
}

/* Some downloaders give the file its full size first. Zeros would pass for scores and types. */
Test(gguf, refuses_a_download_whose_rest_is_zeros)
{
    size_t size;
    char *file = sample(PHI_3, &size);
    pm_tokenizer *tokenizer;
    for (size_t written = size - 64; written > 256; written -= 64) {
        memset(file + written, 0, size - written);
        MUST_REFUSE(pm_tokenizer_parse(file, size, &tokenizer, &error), PM_ERR_FORMAT,
                    "is the download complete?");
    }
    free(file);
}

Test(gguf, names_what_is_wrong_with_the_layout)
{
    /* The first key, general.architecture, has its size at 24 and its type at 52. */
    static const struct {
        size_t at;
        pm_slice bytes;
        pm_status status;
        const char *words;
    } faults[] = {
        {4, {"\1", 1}, PM_ERR_UNSUPPORTED, "GGUF version 1 is"},
        {4, {"\4", 1}, PM_ERR_UNSUPPORTED, "GGUF version 4 is"},
        {4, {"\0", 1}, PM_ERR_UNSUPPORTED, "GGUF version 0 is"},
        {4, {"\0\0\0\3", 4}, PM_ERR_UNSUPPORTED, "big-endian"},
        {18, {"\1", 1}, PM_ERR_LIMIT, "65536 entries"},
        {31, {"\x80", 1}, PM_ERR_LIMIT, "damaged at byte 32"},
        {52, {"\x0D", 1}, PM_ERR_FORMAT, "unknown type 13 at byte 52"},
        {52, {"\x09\0\0\0\x09", 5}, PM_ERR_UNSUPPORTED, "array of arrays"},
        /* 2^61 values of 8 bytes, whose size is 0 in 64 bits. */
        {52, {"\x09\0\0\0\x0A\0\0\0\0\0\0\0\0\0\0\x20", 16}, PM_ERR_LIMIT, "256 MiB"},
    };
    for (size_t i = 0; i < PM_COUNT(faults); i++) {
        size_t size;
        char *file = sample(FALCON, &size);
        pm_tokenizer *tokenizer;
        memcpy(file + faults[i].at, faults[i].bytes.data, faults[i].bytes.size);
        MUST_REFUSE(pm_tokenizer_parse(file, size, &tokenizer, &error), faults[i].status,
                    faults[i].words);
        cr_assert_null(tokenizer);
        free(file);
    }
}

Test(gguf, tells_that_a_file_only_has_the_name)
{
    pm_tokenizer *tokenizer;
    write_text("model.gguf", "version https://git-lfs.github.com/spec/v1\n");
    MUST_REFUSE(pm_tokenizer_load("model.gguf", &tokenizer, &error), PM_ERR_FORMAT,
                "model.gguf: this is not a GGUF file");
    cr_assert_eq(truncate("model.gguf", (off_t)4 << 30), 0);
    MUST_REFUSE(pm_tokenizer_load("model.gguf", &tokenizer, &error), PM_ERR_FORMAT,
                "model.gguf: this is not a GGUF file");
}

Test(gguf, a_folder_means_its_tokenizer_json_whatever_that_holds)
{
    pm_tokenizer *tokenizer;
    uint8_t direct[PM_DIGEST_SIZE], through_folder[PM_DIGEST_SIZE];
    cr_assert_eq(mkdir("folder", 0700), 0);
    cr_assert_eq(symlink(FALCON, "folder/model.gguf"), 0);
    MUST_REFUSE(pm_tokenizer_load("folder", &tokenizer, &error), PM_ERR_IO,
                "for a GGUF model, name the file and not its folder");

    cr_assert_eq(symlink("model.gguf", "folder/tokenizer.json"), 0);
    MUST(pm_tokenizer_load("folder", &tokenizer, &error));
    pm_tokenizer_destroy(tokenizer);
    cr_assert_eq(pm_digest_file(FALCON, direct), 0);
    cr_assert_eq(pm_digest_file("folder", through_folder), 0);
    cr_assert_arr_eq(direct, through_folder, sizeof direct);
}

Test(gguf, leaves_the_tensors_unread)
{
    size_t size;
    char *file = sample(FALCON, &size);
    uint8_t small[PM_DIGEST_SIZE], large[PM_DIGEST_SIZE];
    write_bytes("model", file, size);
    cr_assert_eq(pm_digest_file("model", small), 0);
    cr_assert_eq(truncate("model", (off_t)40 << 30), 0); /* A hole, which takes no room. */

    pm_buffer start;
    MUST(pm_gguf_read("model", &start, &error));
    cr_assert_leq(start.size, size + (64 << 10));
    cr_assert_eq(pm_digest_file("model", large), 0);
    cr_assert_arr_eq(small, large, sizeof small);
    pm_tokenizer *tokenizer;
    MUST(pm_tokenizer_load("model", &tokenizer, &error));
    cr_assert_eq(pm_tokenizer_vocab_size(tokenizer), 12);
    pm_tokenizer_destroy(tokenizer);
    pm_buffer_free(&start);
    free(file);
}
