/* llama.cpp's own unmarked sampler chain, as a peer. */
#ifndef PM_BENCH_LLAMA_PEER_H
#define PM_BENCH_LLAMA_PEER_H

#include <philomark/sampler.h>

typedef struct llama_peer llama_peer;

/* NULL if this build has no llama.cpp. Only top_k and top_p are read. */
llama_peer *llama_peer_create(int32_t width, int32_t top_k, float top_p);
void llama_peer_destroy(llama_peer *peer);

/* What llama_sampler_sample does with a row: fill the candidates, apply the chain, accept. */
int32_t llama_peer_sample(llama_peer *peer, const float *logits);

#endif
