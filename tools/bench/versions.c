#include "versions.h"

#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECRET_VARIABLE "PHILOMARK_BENCH_SECRET"
#define SECRET "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

const char *version_suffix(version keyed)
{
    return keyed == VERSION_1 ? "" : ", v2";
}

pm_config *version_config(version keyed, int opening_nats)
{
    setenv(SECRET_VARIABLE, SECRET, true);
    char yaml[192];
    snprintf(yaml, sizeof yaml, "{%s, deduplicate_contexts_max_history: null, opening_nats: %d}",
             keyed == VERSION_1 ? "key: 42"
                                : "prf: blake2s-philox-v2, secret_env: " SECRET_VARIABLE,
             opening_nats);
    pm_config *config;
    BENCH_MUST(pm_config_parse(yaml, strlen(yaml), NULL, &config, &error));
    return config;
}
