#define OPENSSL_API_COMPAT 10101 /* For SHA256_Init, which unlike EVP cannot run out of memory. */

#include "text/fingerprint.h"

#include <openssl/sha.h>
#include <pthread.h>

struct pm_fingerprint {
    pthread_mutex_t lock;
    pm_buffer rules;
    pm_merge *merges;
    size_t n_merges;
    bool is_taken;
    uint8_t digest[SHA256_DIGEST_LENGTH];
};

pm_fingerprint *pm_fingerprint_create(pm_buffer rules, pm_merge *merges, size_t n_merges)
{
    pm_fingerprint *fingerprint = malloc(sizeof *fingerprint);
    if (!fingerprint) {
        pm_buffer_free(&rules);
        free(merges);
        return NULL;
    }
    *fingerprint = (pm_fingerprint){.rules = rules, .merges = merges, .n_merges = n_merges};
    pthread_mutex_init(&fingerprint->lock, NULL);
    return fingerprint;
}

void pm_fingerprint_destroy(pm_fingerprint *fingerprint)
{
    if (!fingerprint)
        return;
    pthread_mutex_destroy(&fingerprint->lock);
    pm_buffer_free(&fingerprint->rules);
    free(fingerprint->merges);
    free(fingerprint);
}

static void hash_with_size(SHA256_CTX *hash, const void *bytes, size_t size)
{
    SHA256_Update(hash, &size, sizeof size);
    SHA256_Update(hash, bytes, size);
}

static void take_digest(pm_fingerprint *fingerprint, const pm_vocabulary *vocabulary)
{
    SHA256_CTX hash;
    SHA256_Init(&hash);
    SHA256_Update(&hash, fingerprint->rules.data, fingerprint->rules.size);
    hash_with_size(&hash, fingerprint->merges, fingerprint->n_merges * sizeof(pm_merge));
    for (size_t id = 0; id < vocabulary->entries.count; id++) {
        const pm_slice spelling = pm_vocabulary_spelling(vocabulary, (int32_t)id);
        SHA256_Update(&hash, &vocabulary->entries.items[id].in_model, 1);
        hash_with_size(&hash, spelling.data, spelling.size);
    }
    SHA256_Final(fingerprint->digest, &hash);
}

const uint8_t *pm_fingerprint_digest(pm_fingerprint *fingerprint, const pm_vocabulary *vocabulary)
{
    pthread_mutex_lock(&fingerprint->lock);
    if (!fingerprint->is_taken)
        take_digest(fingerprint, vocabulary);
    fingerprint->is_taken = true;
    pthread_mutex_unlock(&fingerprint->lock);
    return fingerprint->digest;
}
