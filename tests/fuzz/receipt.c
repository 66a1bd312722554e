/*
 * An input is a line of claims, and then an entry for `verify`. The claims are signed, and their
 * receipt takes the place of the entry's first %. No other receipt may hold.
 */
#include "base/json.h"
#include "fuzz.h"
#include "output/claims.h"
#include "output/jws.h"

#include <openssl/evp.h>

static EVP_PKEY *fixed_key(void)
{
    static const uint8_t seed[32];
    static EVP_PKEY *key;
    if (!key)
        key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof seed);
    return key;
}

/* Takes what comes before the first `mark`, and the mark. */
static pm_slice take_until(pm_slice *rest, const char *mark)
{
    const char *found = pm_slice_find(*rest, mark);
    const pm_slice taken = found ? pm_slice_between(rest->data, found) : *rest;
    *rest = pm_slice_after(*rest, taken.size + (found != NULL));
    return taken;
}

/* The command's reader passes on only a sound value, or a line that is no JSON. */
static pm_slice as_read(pm_slice entry)
{
    pm_json_cursor cursor = pm_json_start(entry);
    return pm_json_may_hold_string(entry) ? pm_json_value(&cursor) : entry;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pm_slice rest = {size > 0 ? (const char *)data : "", size};
    const pm_slice payload = take_until(&rest, "\n");
    pm_buffer receipt = {0}, joined = {0};
    REQUIRE(pm_jws_sign(fixed_key(), payload, &receipt, NULL) == PM_OK);
    pm_buffer_put(&joined, take_until(&rest, "%"));
    pm_buffer_put(&joined, pm_buffer_slice(&receipt));
    pm_buffer_put(&joined, rest);

    pm_claims claims = {0};
    const pm_slice entry = as_read(pm_buffer_slice(&joined));
    if (entry.data && pm_claims_read(&claims, fixed_key(), entry, NULL) == PM_OK) {
        REQUIRE(pm_slice_equal(pm_buffer_slice(&claims.json), payload));
        REQUIRE(!pm_claims_are_absent(&claims, entry));
    } else if (entry.data) {
        (void)pm_claims_are_absent(&claims, entry);
    }
    pm_claims_free(&claims);
    pm_buffer_free(&receipt);
    pm_buffer_free(&joined);
    return 0;
}
