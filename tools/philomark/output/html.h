/* Writing values into HTML. Errors are left on the stream. */
#ifndef PM_OUTPUT_HTML_H
#define PM_OUTPUT_HTML_H

#include "base/bytes.h"

#include <stdio.h>

/* Writes any bytes as inert text. Control characters and broken UTF-8 become visible symbols. */
void pm_html_text(FILE *out, pm_slice text);

/* As pm_html_text, for a name or a message. A very long one is cut short. */
void pm_html_label(FILE *out, pm_slice label);

/* A whole number with its thousands marked. */
void pm_html_count(FILE *out, uint64_t count);

/* A mean number of texts, to about two figures if it is small. */
void pm_html_expected(FILE *out, double count);

/* A probability from its logarithm, which holds even where a double would underflow. */
void pm_html_probability(FILE *out, double log10_p);

#endif
