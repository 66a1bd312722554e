/* philomark: mark the text that a language model generates, and detect the mark. */
#ifndef PHILOMARK_H
#define PHILOMARK_H

#include <philomark/chooser.h>
#include <philomark/config.h>
#include <philomark/detect.h>
#include <philomark/sampler.h>
#include <philomark/sampling.h>
#include <philomark/status.h>

#endif
