/*
 * Making allocations fail. The linker routes those of our libraries through faults.c, along with
 * those of the dependencies that are linked statically.
 */
#ifndef PM_TESTS_FAULTS_H
#define PM_TESTS_FAULTS_H

#include <philomark/status.h>

#include <stdbool.h>

/* Work that releases all it acquires. On success it writes a number that sums up its result. */
typedef pm_status fault_scenario(double *outcome, pm_error *error);

/*
 * Runs the scenario with its first allocation failing, then its second, and so on: once with that
 * one alone, and once with every later one too. Each run must leak nothing, and either explain
 * that memory ran out or give the usual outcome. Returns the first fault in words, or NULL.
 */
const char *fail_each_allocation(fault_scenario *scenario);

#endif
