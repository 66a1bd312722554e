/* Takes the place of the kernels in a build without CUDA. */
#include "base/error.h"
#include "embed/device.h"

const pm_kernels *pm_cuda_kernels(pm_error *error)
{
    pm_explain(error, "this build of philomark has no CUDA back end; build it where nvcc is found");
    return NULL;
}
