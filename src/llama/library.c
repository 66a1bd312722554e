#include "llama/library.h"

#include <dlfcn.h>

bool pm_llama_library_find(void *handle, pm_llama_library *library)
{
#define FOUND(name) .name = dlsym(handle, "llama_sampler_" #name)
    *library = (pm_llama_library){FOUND(init), FOUND(free), FOUND(init_mirostat),
                                  FOUND(init_mirostat_v2), FOUND(init_adaptive_p)};
#undef FOUND
    return library->init && library->free && library->init_mirostat && library->init_mirostat_v2;
}
