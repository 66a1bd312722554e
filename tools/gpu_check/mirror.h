/*
 * Arrays that exist twice, on the host and on the device. A call is made on each side, and then
 * every byte must agree: the outputs, and the inputs too, which neither side may change.
 */
#ifndef PM_GPU_CHECK_MIRROR_H
#define PM_GPU_CHECK_MIRROR_H

#include "trial.h"

typedef struct mirror {
    trial *trial;
    int count;
    struct mirrored {
        const char *name;
        char *host, *device;
        size_t size, element_size;
    } arrays[32];
} mirror;

/* Adds an array, filled with junk, and returns its host side. */
void *mirror_add(mirror *m, const char *name, size_t count, size_t element_size);

/* Copies the host's side of every array to the device, and waits. */
void mirror_upload(const mirror *m);

/* The device's side of a host address, or NULL if no array holds it. */
void *mirror_device(const mirror *m, const void *host);

/* Redirects each pointer in an argument struct from the host's side to the device's. */
void mirror_redirect(const mirror *m, void *args, size_t size);

/* Waits for the device, and fails the trial at the first element that differs. */
void mirror_compare(const mirror *m);

void mirror_free(mirror *m);

#endif
