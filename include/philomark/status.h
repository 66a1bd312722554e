/* Status codes, error details, warnings and the version: what every other header builds on. */
#ifndef PHILOMARK_STATUS_H
#define PHILOMARK_STATUS_H

#include <stddef.h>
#include <stdint.h>

#define PM_VERSION "0.1.0"

#if defined(__GNUC__)
#define PM_API __attribute__((visibility("default")))
#else
#define PM_API
#endif

/*
 * Initialises a struct that starts with `struct_size`; every other member is zero. Such structs
 * grow at the end. The library takes one of any release: members that the caller's lacks have their
 * defaults, and it touches neither bytes past `struct_size` nor members that it does not know.
 */
/* clang-format off */
#ifdef __cplusplus
#define PM_SIZED_INIT(type) [] { type sized = {}; sized.struct_size = sizeof sized; return sized; }()
#else
#define PM_SIZED_INIT(type) {.struct_size = sizeof(type)}
#endif
/* clang-format on */

#ifdef __cplusplus
extern "C" {
#endif

/** What a call returns. The values are permanent. */
typedef int32_t pm_status;
enum {
    PM_OK = 0,
    PM_ERR_ARGUMENT = 1,    /**< A missing pointer, a wrong shape or a value out of range. */
    PM_ERR_MEMORY = 2,      /**< Host or device memory ran out. */
    PM_ERR_IO = 3,          /**< A file could not be read or written. */
    PM_ERR_CONFIG = 4,      /**< A malformed config, or a bad setting in one. */
    PM_ERR_KEY = 5,         /**< A key that is missing or malformed. */
    PM_ERR_TOKEN = 6,       /**< A token id that is negative or past the vocabulary. */
    PM_ERR_FORMAT = 7,      /**< Damaged or foreign data: a tokenizer, exclusions, text. */
    PM_ERR_UNSUPPORTED = 8, /**< A back end or component that is not available. */
    PM_ERR_LIMIT = 9,       /**< A documented limit was passed. */
    PM_ERR_STATE = 10,      /**< The object is not ready for this call. */
    PM_ERR_ROW = 11,        /**< Some rows of a batch failed; the others were served. */
    PM_ERR_DEVICE = 12      /**< The CUDA runtime reported a fault. */
};

/**
 * The cause of a failure, in words. Calls that can fail take one as their last argument, which
 * may be NULL, and write to it only on failure. A message never holds a key or a secret.
 */
typedef struct pm_error {
    char message[512];
} pm_error;

/** Receives a warning. `message` is valid only during the call. */
typedef void (*pm_warning_fn)(void *user, const char *message);

/** A static description of `status`; never NULL. */
PM_API const char *pm_status_string(pm_status status);

/** The version of the library that is running, in the form of PM_VERSION. */
PM_API const char *pm_version(void);

#ifdef __cplusplus
}
#endif

#endif
