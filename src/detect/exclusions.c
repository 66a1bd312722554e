#include "detect/exclusions.h"

#include "base/error.h"
#include "base/tokenizer_files.h"
#include "config/redact.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "philomark-excl\r\n"
#define VERSION 1

/* Offsets in the file. Numbers are little-endian. A SHA-256 of all before it ends the file. */
enum {
    AT_VERSION = 16,   /* 4 bytes */
    AT_WIDTH = 20,     /* 4 */
    AT_SALT = 24,      /* 8 */
    AT_TOKENIZER = 32, /* 32 */
    AT_COUNT = 64,     /* 8 */
    AT_PAIRS = 72      /* 8 each, ascending */
};

static size_t file_size(size_t count)
{
    return AT_PAIRS + 8 * count + PM_DIGEST_SIZE;
}

static uint64_t get(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static void put(uint8_t *bytes, int size, uint64_t value)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

static bool checksum(const uint8_t *file, size_t size, uint8_t digest[PM_DIGEST_SIZE])
{
    return EVP_Digest(file, size - PM_DIGEST_SIZE, digest, NULL, EVP_sha256(), NULL);
}

pm_status pm_exclusions_tokenizer(const pm_profile *profile, uint8_t digest[PM_DIGEST_SIZE],
                                  pm_error *error)
{
    memset(digest, 0, PM_DIGEST_SIZE);
    const int cause = profile->tokenizer ? pm_digest_file(profile->tokenizer, digest) : 0;
    return cause ? pm_fail_io(error, cause, "read the tokenizer", profile->tokenizer) : PM_OK;
}

/* Whether `path` is free, or holds exclusions, however few of their bytes are left. */
static bool may_replace(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return true;
    const int descriptor = S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    char start[AT_VERSION];
    const ssize_t length = read(descriptor, start, sizeof start);
    close(descriptor);
    return length >= 0 && memcmp(start, MAGIC, (size_t)length) == 0;
}

static int compare_pairs(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

pm_status pm_exclusions_write(const char *path, const pm_exclusions_header *header, uint64_t *pairs,
                              size_t count, pm_error *error)
{
    if (!may_replace(path))
        return PM_FAIL(error, PM_ERR_IO, "%.300s exists and is no exclusions file, so it is kept",
                       path);
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    const size_t size = file_size(count);
    uint8_t *file = malloc(size);
    int cause = ENOMEM;
    if (file) {
        memcpy(file, MAGIC, AT_VERSION);
        put(file + AT_VERSION, 4, VERSION);
        put(file + AT_WIDTH, 4, (uint64_t)header->context_width);
        put(file + AT_SALT, 8, header->salt);
        memcpy(file + AT_TOKENIZER, header->tokenizer, PM_DIGEST_SIZE);
        put(file + AT_COUNT, 8, count);
        for (size_t i = 0; i < count; i++)
            put(file + AT_PAIRS + 8 * i, 8, pairs[i]);
        if (checksum(file, size, file + size - PM_DIGEST_SIZE))
            cause = pm_replace_file(path, file, size, 0600);
    }
    free(file);
    return cause ? pm_fail_io(error, cause, "write the exclusions", path) : PM_OK;
}

static pm_status damaged(const char *path, const char *how, pm_error *error)
{
    return PM_FAIL(error, PM_ERR_FORMAT,
                   "the exclusions in %.300s are damaged: %s. Run `philomark calibrate` again",
                   path, how);
}

static pm_status check_file(const char *path, const uint8_t *file, size_t size, pm_error *error)
{
    if (size < AT_VERSION || memcmp(file, MAGIC, AT_VERSION) != 0)
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "%.300s is not an exclusions file; `philomark calibrate` writes those",
                       path);
    if (size >= AT_WIDTH && get(file + AT_VERSION, 4) != VERSION)
        return PM_FAIL(
            error, PM_ERR_FORMAT,
            "the exclusions in %.300s have version %u, and this release reads version %d", path,
            (unsigned)get(file + AT_VERSION, 4), VERSION);
    if (size < file_size(0) || get(file + AT_COUNT, 8) > PM_MAX_EXCLUSIONS ||
        size != file_size((size_t)get(file + AT_COUNT, 8)))
        return damaged(path, "the file is cut short or too long", error);
    uint8_t digest[PM_DIGEST_SIZE];
    if (!checksum(file, size, digest))
        return pm_fail_io(error, ENOMEM, "check the exclusions", path);
    if (memcmp(digest, file + size - PM_DIGEST_SIZE, PM_DIGEST_SIZE) != 0)
        return damaged(path, "the checksum is wrong", error);
    return PM_OK;
}

/* The pairs are uniform hashes, so their top bits deal them into buckets of at most about one. */
static bool index_pairs(pm_exclusions *set, size_t count)
{
    int bits = 12;
    while (((size_t)1 << bits) < count)
        bits++;
    const size_t n_buckets = (size_t)1 << bits;
    set->shift = 64 - bits;
    set->starts = calloc(n_buckets + 1, sizeof *set->starts);
    if (!set->starts)
        return false;
    for (size_t i = 0; i < count; i++)
        set->starts[(set->pairs[i] >> set->shift) + 1]++;
    for (size_t bucket = 0; bucket < n_buckets; bucket++)
        set->starts[bucket + 1] += set->starts[bucket];
    return true;
}

pm_status pm_exclusions_read(const char *path, pm_exclusions *set, pm_error *error)
{
    char *bytes;
    size_t size;
    const int cause = pm_read_file(path, file_size(PM_MAX_EXCLUSIONS), &bytes, &size);
    if (cause) {
        char shown[300];
        pm_redact(path, shown, sizeof shown);
        return pm_fail_io(error, cause, "read the exclusions", shown);
    }
    set->pairs = (uint64_t *)(void *)bytes; /* decoded in place */
    const uint8_t *file = (const uint8_t *)bytes;
    PM_TRY(check_file(path, file, size, error));

    set->header.context_width = (int32_t)get(file + AT_WIDTH, 4);
    set->header.salt = get(file + AT_SALT, 8);
    memcpy(set->header.tokenizer, file + AT_TOKENIZER, PM_DIGEST_SIZE);
    const size_t count = (size_t)get(file + AT_COUNT, 8);
    for (size_t i = 0; i < count; i++) {
        set->pairs[i] = get(file + AT_PAIRS + 8 * i, 8);
        if (i && set->pairs[i] <= set->pairs[i - 1])
            return damaged(path, "the hashes are out of order", error);
    }
    return index_pairs(set, count) ? PM_OK : pm_fail_io(error, ENOMEM, "read the exclusions", path);
}

void pm_exclusions_release(pm_exclusions *set)
{
    free(set->pairs);
    free(set->starts);
}

pm_status pm_exclusions_check(const pm_exclusions *set, const pm_profile *profile, pm_error *error)
{
    if (set->header.context_width != profile->context_width)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "the exclusions in %.200s were learned at context_width %d, but profile "
                       "\"%.100s\" has %d",
                       profile->exclusions, set->header.context_width, profile->name,
                       profile->context_width);
    uint8_t digest[PM_DIGEST_SIZE] = {0};
    if (!profile->tokenizer || memcmp(digest, set->header.tokenizer, sizeof digest) == 0)
        return PM_OK;
    PM_TRY(pm_exclusions_tokenizer(profile, digest, error));
    if (memcmp(digest, set->header.tokenizer, sizeof digest) != 0)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "the exclusions in %.200s were learned with another tokenizer than %.200s",
                       profile->exclusions, profile->tokenizer);
    return PM_OK;
}
