/* The bytes that one stage of reading has produced and the next has yet to use. */
#ifndef PM_INPUT_BYTE_QUEUE_H
#define PM_INPUT_BYTE_QUEUE_H

#include "base/bytes.h"

typedef struct pm_byte_queue {
    size_t (*read)(void *source, char *out, size_t room); /* Returns 0 at the end. */
    void *source;
    bool ended;
    pm_slice waiting;
    char data[64 << 10];
} pm_byte_queue;

/* Adds to the bytes that wait. False at the end of the source. */
static inline bool pm_queue_refill(pm_byte_queue *queue)
{
    const size_t kept = queue->waiting.size;
    if (kept > 0)
        memmove(queue->data, queue->waiting.data, kept);
    const size_t size =
        queue->ended ? 0
                     : queue->read(queue->source, queue->data + kept, sizeof queue->data - kept);
    queue->waiting = (pm_slice){queue->data, kept + size};
    queue->ended = size == 0;
    return size > 0;
}

static inline bool pm_queue_has_more(pm_byte_queue *queue)
{
    return queue->waiting.size > 0 || pm_queue_refill(queue);
}

/*
 * Waits for the four bytes that a magic number or a byte-order mark may take. None holds a line
 * end, so a shorter line on a live pipe is returned at once.
 */
static inline pm_slice pm_queue_signature(pm_byte_queue *queue)
{
    while (pm_queue_refill(queue) && queue->waiting.size < 4 &&
           !memchr(queue->data, '\n', queue->waiting.size))
        continue;
    return queue->waiting;
}

/* Passes bytes on unchanged: first those that wait, then straight from the source. */
static inline size_t pm_queue_pass(pm_byte_queue *queue, char *out, size_t room)
{
    const size_t size = PM_MIN(queue->waiting.size, room);
    if (size == 0)
        return queue->ended ? 0 : queue->read(queue->source, out, room);
    memcpy(out, queue->waiting.data, size);
    queue->waiting = pm_slice_after(queue->waiting, size);
    return size;
}

#endif
