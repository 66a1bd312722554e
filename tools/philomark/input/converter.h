/*
 * Our side of `python -m philomark.convert --serve`, which turns a document into parts, each in a
 * format that we read. One process serves many documents, and a fresh one follows a failure.
 *
 * It greets us with the line {"converter": 1}. We send a path and a NUL, and it replies with lines:
 *
 *   {"format": "text", "part": NAME, "id": ID}   a part starts, in any format of ours
 *   {"size": N}                                  N more bytes of that part follow
 *   {"error": WORDS, "part": NAME, "id": ID}     with "missing": true if it lacks a library
 *   {"note": WORDS}                              for the user
 *   {}                                           the end; with "fresh": true it now exits
 */
#ifndef PM_INPUT_CONVERTER_H
#define PM_INPUT_CONVERTER_H

#include "input/byte_queue.h"
#include "input/document_kinds.h"
#include "input/process/child.h"

/* It has a format, or else a note, or else a problem. A string that is absent is empty. */
typedef struct pm_part {
    const pm_format *format;
    char name[1024];
    char id[1024];
    char note[200];
    char problem[512];
    bool needs_install; /* The problem is that the converter or a library is missing. */
} pm_part;

/* Starts zeroed, and must not move. No process runs until a document is asked for. */
typedef struct pm_converter {
    pm_child child;
    bool is_missing;  /* No Python has it, so none is tried again. */
    bool is_replying; /* The end of the document is still to come. */
    uint64_t seconds; /* How long it may keep us waiting. */
    pm_error failure; /* Why it was stopped, until that has been told. */
    pm_part part;
    uint64_t bytes_left; /* Of those that the last "size" announced. */
    pm_slice line;       /* One that has been read, and not yet acted on. */
    pm_byte_queue reply;
} pm_converter;

void pm_converter_ask(pm_converter *converter, const char *path, const pm_corpus_options *options);
void pm_converter_stop(pm_converter *converter);

/* Passes over what is left of the current part, and returns the next. NULL after the last. */
const pm_part *pm_converter_next(pm_converter *converter);

/* Returns some bytes of the part, and 0 at its end. If that came early, `fault` says why. */
size_t pm_converter_read(pm_converter *converter, char *out, size_t room, pm_error *fault);

/* Whether there is something to read, or will be within that time. */
bool pm_converter_is_ready(const pm_converter *converter, int milliseconds);

#endif
