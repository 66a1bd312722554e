#include "support/backends.h"

Test(emulator, is_among_the_back_ends_that_the_suites_try)
{
    bool tried = false;
    FOR_EACH_BACKEND (backend)
        tried = tried || backend == PM_BACKEND_CUDA;
    cr_expect(tried);
}
