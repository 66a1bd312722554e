#include "released.h"

#include "released/0.1.0/include/philomark/llama.h"

struct llama_sampler *released_sampler(const pm_config *config, int32_t vocab_size,
                                       const pm_request *request)
{
    return pm_llama_sampler_init(config, vocab_size, request, NULL);
}
