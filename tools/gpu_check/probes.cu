#include "probes.h"

#include "kernels/block.cuh"

namespace
{

constexpr int THREADS = 256;

__global__ void run_prf(const prf_probe probe)
{
    for (int32_t i = threadIdx.x; i < probe.count; i += blockDim.x) {
        if (probe.context) {
            const pm_stream stream = pm_keyed_stream(probe.key, probe.context, probe.width);
            probe.words[i] = pm_stream_word(&stream, probe.tokens[i]);
        }
        probe.uniforms[i] = pm_float_bits(pm_uniform(probe.words[i]));
    }
}

__global__ void run_version2(const __grid_constant__ version2_probe probe)
{
    const pm_stream stream = pm_hashed_stream(&probe.key, probe.context, probe.width);
    for (int32_t i = threadIdx.x; i < probe.count; i += blockDim.x) {
        probe.tile_words[i] = pm_tile_word(&stream, probe.tokens[i] / PM_TILE);
        probe.words[i] = pm_stream_word(&stream, probe.tokens[i]);
    }
}

__global__ void run_formula(const formula_probe probe)
{
    for (uint32_t i = blockIdx.x * THREADS + threadIdx.x; i < probe.count; i += gridDim.x * THREADS)
        probe.values[i] = evaluate(probe.which, swept_word(i, probe.stride));
}

} // namespace

pm_status probe_prf(const prf_probe *probe, pm_error *error)
{
    return launch(run_prf, {1, WARP}, *probe, nullptr, error);
}

pm_status probe_version2(const version2_probe *probe, pm_error *error)
{
    return launch(run_version2, {1, WARP}, *probe, nullptr, error);
}

pm_status probe_formula(const formula_probe *probe, pm_error *error)
{
    const int32_t blocks = divide_up(probe->count, 64 * THREADS);
    return launch(run_formula, {blocks, THREADS}, *probe, nullptr, error);
}
