/* Writing values into HTML. Errors are left on the stream. */
#ifndef PM_OUTPUT_HTML_H
#define PM_OUTPUT_HTML_H

#include <stdint.h>
#include <stdio.h>

/* Writes any bytes as inert text. Control characters and broken UTF-8 become visible symbols. */
void html_text(FILE *out, const char *text, size_t size);

/* As html_text, for a name or a message. A very long one is cut short. */
void html_label(FILE *out, const char *label);

/* A whole number with its thousands marked. */
void html_count(FILE *out, uint64_t count);

/* A mean number of texts, to about two figures if it is small. */
void html_expected(FILE *out, double count);

/* A probability from its logarithm, which holds even where a double would underflow. */
void html_probability(FILE *out, double log10_p);

/* The start of the character that holds byte `offset` of `text`. */
size_t character_start(const char *text, size_t offset);

#endif
