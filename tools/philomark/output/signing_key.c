#include "output/signing_key.h"

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"

#include <openssl/pem.h>
#include <stdlib.h>

enum { MAX_FILE_BYTES = 64 << 10 };

/* A path goes unsaid: it might be the key itself, given by mistake. */
#define PRIVATE_FILE "the file that --sign names"
#define PUBLIC_FILE "the file that --key names"

#define KEYGEN_ADVICE "'philomark keygen --signing FILE' writes FILE and FILE" PM_PUBLIC_KEY_SUFFIX

static bool write_pem(EVP_PKEY *key, bool is_private, pm_buffer *out)
{
    BIO *memory = BIO_new(BIO_s_secmem());
    char *pem;
    const bool is_written =
        memory && (is_private ? PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL)
                              : PEM_write_bio_PUBKEY(memory, key));
    const long size = is_written ? BIO_get_mem_data(memory, &pem) : 0;
    const bool is_kept = size > 0 && pm_buffer_append(out, pem, (size_t)size);
    BIO_free(memory);
    return is_kept;
}

pm_status pm_signing_key_generate(pm_buffer *private_pem, pm_buffer *public_pem, pm_error *error)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    private_pem->is_secret = true;
    const bool is_made =
        key && write_pem(key, true, private_pem) && write_pem(key, false, public_pem);
    EVP_PKEY_free(key);
    return is_made ? PM_OK : PM_FAIL(error, PM_ERR_MEMORY, "OpenSSL could not make an Ed25519 key");
}

/* What a file was found to hold. */
typedef struct key_file {
    EVP_PKEY *key;        /* Or NULL. */
    bool is_private;      /* With no key, it is encrypted. */
    const char *encoding; /* If it has a byte-order mark. */
} key_file;

/* NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL sets the type. */
static int refuse_passphrase(char *passphrase, int size, int is_writing, void *file)
{
    (void)passphrase, (void)size, (void)is_writing;
    ((key_file *)file)->is_private = true;
    return -1;
}

static void parse(pm_slice pem, key_file *file)
{
    file->encoding = pm_take_byte_order_mark(&pem);
    BIO *memory = BIO_new_mem_buf(pem.data, (int)pem.size);
    if (!memory)
        return;
    file->key = PEM_read_bio_PrivateKey(memory, NULL, refuse_passphrase, file);
    file->is_private |= file->key != NULL;
    if (!file->is_private && BIO_reset(memory) == 1)
        file->key = PEM_read_bio_PUBKEY(memory, NULL, refuse_passphrase, file);
    BIO_free(memory);
}

static pm_status check(const key_file *file, const char *name, bool wants_private, pm_error *error)
{
    if (file->is_private && !wants_private)
        return PM_FAIL(error, PM_ERR_KEY,
                       "%s holds a private key, which stays with the signer; give the public one, "
                       "whose name ends in " PM_PUBLIC_KEY_SUFFIX,
                       name);
    if (file->is_private && !file->key)
        return PM_FAIL(error, PM_ERR_KEY,
                       "%s is encrypted, and philomark asks for no passphrase; decrypt it as it "
                       "is read, with --sign <(openssl pkey -in FILE)",
                       name);
    if (!file->key && file->encoding && strcmp(file->encoding, "UTF-8") != 0)
        return PM_FAIL(error, PM_ERR_KEY, "%s is in %s, but PEM is ASCII; save it as that", name,
                       file->encoding);
    if (!file->key)
        return PM_FAIL(error, PM_ERR_KEY,
                       "%s holds no whole key in PEM, from a line -----BEGIN %s KEY----- to its "
                       "END; " KEYGEN_ADVICE,
                       name, wants_private ? "PRIVATE" : "PUBLIC");
    if (!EVP_PKEY_is_a(file->key, "ED25519"))
        return PM_FAIL(error, PM_ERR_KEY,
                       "%s holds a key of type %s, but receipts need Ed25519; " KEYGEN_ADVICE, name,
                       EVP_PKEY_get0_type_name(file->key));
    if (!file->is_private && wants_private)
        return PM_FAIL(error, PM_ERR_KEY,
                       "%s holds a public key, which can only verify; give the private one, whose "
                       "name lacks the " PM_PUBLIC_KEY_SUFFIX,
                       name);
    return PM_OK;
}

static pm_status load(const char *path, bool wants_private, EVP_PKEY **key, pm_error *error)
{
    const char *name = wants_private ? PRIVATE_FILE : PUBLIC_FILE;
    char *pem;
    size_t size;
    const int cause = pm_read_file(path, MAX_FILE_BYTES, &pem, &size);
    if (cause)
        return pm_fail_io(error, cause, "read", name);
    key_file file = {0};
    parse((pm_slice){pem, size}, &file);
    OPENSSL_cleanse(pem, size);
    free(pem);

    const pm_status status = check(&file, name, wants_private, error);
    if (status == PM_OK)
        *key = file.key;
    else
        EVP_PKEY_free(file.key);
    return status;
}

pm_status pm_signing_key_load_private(const char *path, EVP_PKEY **key, pm_error *error)
{
    return load(path, true, key, error);
}

pm_status pm_signing_key_load_public(const char *path, EVP_PKEY **key, pm_error *error)
{
    return load(path, false, key, error);
}
