#include "llama_peer.h"

#include "bench.h"

#ifdef PM_WITH_LLAMA

#include <llama.h>
#include <stdlib.h>

struct llama_peer {
    struct llama_sampler *chain;
    int32_t width;
    llama_token_data candidates[];
};

llama_peer *llama_peer_create(int32_t width, int32_t top_k, float top_p)
{
    llama_peer *peer = bench_allocate(1, sizeof *peer + (size_t)width * sizeof *peer->candidates);
    peer->width = width;
    peer->chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    if (top_k > 0)
        llama_sampler_chain_add(peer->chain, llama_sampler_init_top_k(top_k));
    if (top_p < 1)
        llama_sampler_chain_add(peer->chain, llama_sampler_init_top_p(top_p, 1));
    llama_sampler_chain_add(peer->chain, llama_sampler_init_dist(1));
    return peer;
}

void llama_peer_destroy(llama_peer *peer)
{
    if (peer)
        llama_sampler_free(peer->chain);
    free(peer);
}

int32_t llama_peer_sample(llama_peer *peer, const float *logits)
{
    const int32_t width = peer->width;
    for (int32_t token = 0; token < width; token++)
        peer->candidates[token] = (llama_token_data){token, logits[token], 0.0f};
    llama_token_data_array row = {peer->candidates, (size_t)width, -1, false};
    llama_sampler_apply(peer->chain, &row);
    llama_sampler_accept(peer->chain, row.data[row.selected].id);
    return row.data[row.selected].id;
}

#else

llama_peer *llama_peer_create(int32_t width, int32_t top_k, float top_p)
{
    (void)width;
    (void)top_k;
    (void)top_p;
    return NULL;
}

void llama_peer_destroy(llama_peer *peer)
{
    (void)peer;
}

int32_t llama_peer_sample(llama_peer *peer, const float *logits)
{
    (void)peer;
    (void)logits;
    bench_fail("this build has no llama.cpp");
}

#endif
