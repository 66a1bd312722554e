pm_add_test(detect SOURCES calibration.c false_positives.c groups.c samples.c scores.c spans.c tail.c
            texts.c version2.c)
