/* Fibers that AddressSanitizer and ThreadSanitizer know about. */
#ifndef PM_EMULATOR_FIBER_H
#define PM_EMULATOR_FIBER_H

#include <stddef.h>
#include <ucontext.h>

typedef struct fiber {
#ifdef __x86_64__
    void *stack_pointer;
#else
    ucontext_t context;
#endif
    const void *stack;
    size_t stack_size;
    void *race_context;
} fiber;

/* Prepares a fiber that lasts as long as the process. All share `entry`, which never returns. */
void fiber_create(fiber *self, void (*entry)(void));

/* Describes the calling thread, so that fibers can switch back to it. */
void fiber_adopt(fiber *self);

/* To ThreadSanitizer a switch orders nothing; only a release and a later acquire do. */
void fiber_switch(fiber *from, fiber *to);
void fiber_release(void *channel);
void fiber_acquire(void *channel);

#endif
