#include "base/tokenizer_files.h"

#include "base/gguf.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

bool pm_is_tiktoken(pm_slice start)
{
    static const char base64[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    start = pm_slice_trim_start(start);
    size_t size = 0;
    while (size < start.size && memchr(base64, start.data[size], sizeof base64 - 1))
        size++;
    return size > 0 && size % 4 == 0 && size + 1 < start.size && pm_is_space(start.data[size]) &&
           pm_is_digit(start.data[size + 1]);
}

/* Appends the files in `folder` that match `name`, if no more than `limit` do, and counts them. */
static size_t add_matches(pm_buffer *paths, pm_slice folder, const char *name, size_t limit)
{
    pm_buffer pattern = {0};
    for (size_t i = 0; i < folder.size; i++)
        pm_buffer_printf(&pattern, strchr("\\*?[", folder.data[i]) ? "\\%c" : "%c", folder.data[i]);
    pm_buffer_printf(&pattern, "%s", name);
    glob_t matches = {0};
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without GLOB_TILDE. */
    paths->failed |= pattern.failed || glob(pattern.data, 0, NULL, &matches) == GLOB_NOSPACE;
    const size_t count = matches.gl_pathc <= limit ? matches.gl_pathc : 0;
    for (size_t i = 0; i < count; i++)
        pm_buffer_printf(paths, "%s%c", matches.gl_pathv[i], '\0');
    globfree(&matches);
    pm_buffer_free(&pattern);
    return count;
}

static void add_best_of_folder(pm_buffer *paths, const char *path)
{
    static const char *const names[] = {"tokenizer.json", "tekken.json", "tiktoken.model",
                                        "*.tiktoken", "tokenizer.model"};
    pm_buffer folder = {0};
    pm_buffer_printf(&folder, "%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
    size_t count = 0;
    for (size_t i = 0; i < PM_COUNT(names) && count == 0; i++)
        count = add_matches(paths, pm_buffer_slice(&folder), names[i], 1);
    paths->failed |= folder.failed;
    if (count == 0 && !paths->failed)
        pm_buffer_printf(paths, "%s%s%c", folder.data, names[0], '\0');
    pm_buffer_free(&folder);
}

void pm_tokenizer_files(const char *path, pm_buffer *paths)
{
    pm_buffer vocabulary = {0};
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        add_best_of_folder(&vocabulary, path);
    else
        pm_buffer_printf(&vocabulary, "%s%c", path, '\0');
    paths->failed |= vocabulary.failed;
    pm_buffer_put(paths, pm_buffer_slice(&vocabulary));

    char start[256];
    if (!paths->failed &&
        pm_is_tiktoken((pm_slice){start, pm_peek_file(vocabulary.data, start, sizeof start)})) {
        const char *slash = strrchr(vocabulary.data, '/');
        const pm_slice folder =
            pm_slice_between(vocabulary.data, slash ? slash + 1 : vocabulary.data);
        add_matches(paths, folder, PM_TOKENIZER_CONFIG, 1);
        add_matches(paths, folder, PM_TOKENIZER_SCRIPTS, SIZE_MAX);
    }
    pm_buffer_free(&vocabulary);
}

void pm_tokenizer_files_to_guard(const char *path, pm_buffer *paths)
{
    pm_buffer_printf(paths, "%s%c%s/tokenizer.json%c", path, '\0', path, '\0');
    pm_tokenizer_files(path, paths);
}

static int digest_descriptor(int descriptor, uint8_t digest[PM_DIGEST_SIZE])
{
    struct stat file;
    if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode))
        return EINVAL;
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    int cause = hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL) ? 0 : ENOMEM;
    char buffer[16384];
    for (size_t length = sizeof buffer; !cause && length == sizeof buffer;) {
        cause = pm_read_fully(descriptor, buffer, sizeof buffer, &length);
        if (!cause && !EVP_DigestUpdate(hash, buffer, length))
            cause = ENOMEM;
    }
    if (!cause && !EVP_DigestFinal_ex(hash, digest, NULL))
        cause = ENOMEM;
    EVP_MD_CTX_free(hash);
    return cause;
}

static int digest_gguf(const char *path, uint8_t digest[PM_DIGEST_SIZE])
{
    pm_buffer start, kept = {0};
    pm_gguf_entries entries = {0};
    pm_status status = pm_gguf_read(path, &start, NULL);
    if (status == PM_OK)
        status = pm_gguf_parse(pm_buffer_slice(&start), &entries, NULL);
    for (size_t i = 0; i < entries.count; i++)
        if (pm_gguf_concerns_tokenizer(&entries.items[i]))
            pm_buffer_put(&kept, entries.items[i].whole);
    if (status == PM_OK &&
        (kept.failed || !EVP_Digest(kept.data, kept.size, digest, NULL, EVP_sha256(), NULL)))
        status = PM_ERR_MEMORY;
    free(entries.items);
    pm_buffer_free(&kept);
    pm_buffer_free(&start);
    return status == PM_OK ? 0 : status == PM_ERR_MEMORY ? ENOMEM : EBADMSG;
}

static int digest_one(const char *path, uint8_t digest[PM_DIGEST_SIZE])
{
    if (pm_gguf_is_file(path))
        return digest_gguf(path, digest);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    const int cause = digest_descriptor(descriptor, digest);
    close(descriptor);
    return cause;
}

int pm_digest_file(const char *path, uint8_t digest[PM_DIGEST_SIZE])
{
    pm_buffer paths = {0}, digests = {0};
    pm_tokenizer_files(path, &paths);
    int cause = paths.failed ? ENOMEM : 0;
    PM_EACH_PATH (file, pm_buffer_slice(&paths)) {
        cause = cause ? cause : digest_one(file, digest);
        if (!cause && !pm_buffer_append(&digests, digest, PM_DIGEST_SIZE))
            cause = ENOMEM;
    }
    if (!cause && digests.size > PM_DIGEST_SIZE &&
        !EVP_Digest(digests.data, digests.size, digest, NULL, EVP_sha256(), NULL))
        cause = ENOMEM;
    pm_buffer_free(&digests);
    pm_buffer_free(&paths);
    return cause;
}
