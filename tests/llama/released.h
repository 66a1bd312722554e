/* The first release's adapter, under another name, so that one program can hold both. */
#ifndef PM_TESTS_LLAMA_RELEASED_H
#define PM_TESTS_LLAMA_RELEASED_H

#include <philomark/philomark.h>

struct llama_sampler *released_sampler(const pm_config *config, int32_t vocab_size,
                                       const pm_request *request);

#endif
