/* One differing bit seldom changes a token, so the formulas are compared on their own. */
#include "checks.h"
#include "mirror.h"
#include "probes.h"

/* Every effort meets each float16 and subnormals of both signs; full effort, each uniform too. */
void check_arithmetic(trial *t)
{
    static const char *const names[FORMULAS] = {"noise",        "noise ceiling", "clock noise",
                                                "tile ceiling", "float16",       "logarithm",
                                                "penalty",      "probability"};
    const int bits = t->effort < FULL_EFFORT ? 16 : 24;
    for (formula which = 0; next_case(t, FORMULAS); which++) {
        mirror m = {.trial = t};
        formula_probe probe = {.which = which, .count = 1u << bits, .stride = 1u << (32 - bits)};
        float *values = mirror_add(&m, names[which], probe.count, sizeof *values);
        probe.values = mirror_device(&m, values);
        mirror_upload(&m);
        require(t, probe_formula(&probe, &t->error));
        for (uint32_t i = 0; i < probe.count; i++)
            values[i] = evaluate(which, swept_word(i, probe.stride));
        mirror_compare(&m);
        mirror_free(&m);
    }
}
