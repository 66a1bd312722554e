#include "fiber.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef EMULATOR_ASAN
#include <sanitizer/common_interface_defs.h>
#endif
#ifdef EMULATOR_TSAN
#include <sanitizer/tsan_interface.h>
#endif

enum { STACK_SIZE = 256 << 10 };

#ifdef __x86_64__
/* swapcontext makes a system call at every switch, which would be most of the running time. */
void fiber_swap_stacks(void **save, void *load);
__asm__(".pushsection .text\n"
        ".globl fiber_swap_stacks\n"
        ".hidden fiber_swap_stacks\n"
        "fiber_swap_stacks:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection\n");

static void prepare(fiber *self, char *stack, void (*entry)(void))
{
    /* Staggered, so that the tops of the stacks do not all fall in one set of the cache. */
    static size_t created;
    uintptr_t *top = (uintptr_t *)(stack + STACK_SIZE - created++ % 64 * 448);
    top[-2] = (uintptr_t)entry;
    self->stack_pointer = top - 8;
}

static void swap(fiber *from, fiber *to)
{
    fiber_swap_stacks(&from->stack_pointer, to->stack_pointer);
}
#else
static void prepare(fiber *self, char *stack, void (*entry)(void))
{
    getcontext(&self->context);
    self->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    makecontext(&self->context, entry, 0);
}

static void swap(fiber *from, fiber *to)
{
    swapcontext(&from->context, &to->context);
}
#endif

static fiber *leaving;
static void (*first_call)(void);

/* Completes a switch, on the new stack. This is also how an adopted thread's stack is learnt. */
static void arrive(void *fake_stack)
{
#ifdef EMULATOR_ASAN
    __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack, &leaving->stack_size);
#else
    (void)fake_stack;
#endif
}

static void begin(void)
{
    arrive(NULL);
    first_call();
}

void fiber_create(fiber *self, void (*entry)(void))
{
    char *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED) {
        perror("emulator: no memory for a stack");
        abort();
    }
    first_call = entry;
    self->stack = stack;
    self->stack_size = STACK_SIZE;
    prepare(self, stack, begin);
#ifdef EMULATOR_TSAN
    self->race_context = __tsan_create_fiber(0);
#endif
}

void fiber_adopt(fiber *self)
{
#ifdef EMULATOR_TSAN
    self->race_context = __tsan_get_current_fiber();
#else
    self->race_context = NULL;
#endif
}

void fiber_switch(fiber *from, fiber *to)
{
    void *fake_stack = NULL;
    leaving = from;
#ifdef EMULATOR_ASAN
    __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_size);
#endif
#ifdef EMULATOR_TSAN
    __tsan_switch_to_fiber(to->race_context, __tsan_switch_to_fiber_no_sync);
#endif
    swap(from, to);
    arrive(fake_stack);
}

void fiber_release(void *channel)
{
#ifdef EMULATOR_TSAN
    __tsan_release(channel);
#else
    (void)channel;
#endif
}

void fiber_acquire(void *channel)
{
#ifdef EMULATOR_TSAN
    __tsan_acquire(channel);
#else
    (void)channel;
#endif
}
