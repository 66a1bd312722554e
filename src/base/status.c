#include <philomark/status.h>

const char *pm_status_string(pm_status status)
{
    switch (status) {
    case PM_OK: return "ok";
    case PM_ERR_ARGUMENT: return "bad argument";
    case PM_ERR_MEMORY: return "out of memory";
    case PM_ERR_IO: return "input or output failed";
    case PM_ERR_CONFIG: return "bad config";
    case PM_ERR_KEY: return "bad or missing key";
    case PM_ERR_TOKEN: return "bad token id";
    case PM_ERR_FORMAT: return "damaged or foreign data";
    case PM_ERR_UNSUPPORTED: return "not supported";
    case PM_ERR_LIMIT: return "limit passed";
    case PM_ERR_STATE: return "not ready for this call";
    case PM_ERR_ROW: return "some rows failed";
    case PM_ERR_DEVICE: return "device fault";
    default: return "unknown status";
    }
}

const char *pm_version(void)
{
    return PM_VERSION;
}
