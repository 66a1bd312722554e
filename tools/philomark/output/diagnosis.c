#include "output/diagnosis.h"

#include "base/error.h"
#include "base/utf8.h"
#include "config/table.h"
#include "config/variants.h"
#include "output/display.h"
#include "output/result.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TABLE_ROWS = 5 };

/* A chat model at a low temperature needs about this many tokens for its mark to show. */
enum { ENOUGH_TOKENS = 5000 };

/* Above this p-value, a second look at other texts is worth its trouble. */
#define LOG10_CONVINCING (-6)

static const pm_profile *variant_of(const pm_diagnosis *diagnosis, const pm_score *score)
{
    return &diagnosis->ring->profiles[score->profile];
}

static const char *tokenizer_of(const pm_diagnosis *diagnosis, const pm_profile *variant)
{
    return diagnosis->has_text ? variant->tokenizer : NULL;
}

/* How far a profile is from a variant, or 0. Another tokenizer counts most: it is another model. */
static int distance(const pm_diagnosis *diagnosis, const pm_profile *variant, const pm_profile *own)
{
    const char *tokenizer = tokenizer_of(diagnosis, variant);
    const bool same_tokenizer =
        !tokenizer || (own->tokenizer && strcmp(tokenizer, own->tokenizer) == 0);
    return 2 * !same_tokenizer + (variant->context_width != own->context_width) +
           !pm_marks_vary_alike(&variant->mark, &own->mark);
}

/* Of the profiles that give this variant, the nearest to it. */
static const pm_profile *origin_of(const pm_diagnosis *diagnosis, const pm_profile *variant)
{
    const pm_config *config = diagnosis->ring->origin;
    const pm_profile *nearest = &config->profiles[pm_config_find(config, variant->name)];
    for (const pm_profile *own = nearest + 1; own < config->profiles + config->n_profiles; own++)
        if (pm_marks_vary_alike(&own->mark, &nearest->mark) &&
            distance(diagnosis, variant, own) < distance(diagnosis, variant, nearest))
            nearest = own;
    return nearest;
}

static int compare_scores(const void *first, const void *second)
{
    const pm_score *a = first, *b = second;
    if (a->log10_p != b->log10_p)
        return a->log10_p < b->log10_p ? -1 : 1;
    return (a->profile > b->profile) - (a->profile < b->profile);
}

pm_status pm_diagnosis_rank(pm_diagnosis *diagnosis, const pm_config *ring, const pm_group *pool,
                            pm_error *error)
{
    diagnosis->ring = ring;
    pm_score *scores = diagnosis->ranked = calloc(ring->n_profiles, sizeof *scores);
    PM_TRY(pm_allocated(scores, error));
    for (size_t i = 0; i < ring->n_profiles; i++) {
        scores[i] = (pm_score)PM_SCORE_INIT;
        PM_TRY(pm_group_score_profile(pool, i, &scores[i], error));
        scores[i].profile_name = origin_of(diagnosis, &ring->profiles[i])->name;
    }
    qsort(scores, ring->n_profiles, sizeof *scores, compare_scores);
    return PM_OK;
}

void pm_diagnosis_release(pm_diagnosis *diagnosis)
{
    free(diagnosis->ranked);
}

/* NULL under a scheme that has a keyed function of its own. */
static const char *prf_of(const pm_profile *profile)
{
    return profile->mark.scheme->key_form == PM_PRF_KEY ? profile->mark.prf->name : NULL;
}

void pm_diagnosis_write_json(const pm_diagnosis *diagnosis, pm_buffer *out)
{
    for (size_t i = 0; i < diagnosis->ring->n_profiles; i++) {
        const pm_score *score = &diagnosis->ranked[i];
        const pm_profile *variant = variant_of(diagnosis, score);
        pm_json_writer json = {.out = out};
        pm_json_open(&json, NULL, '{');
        pm_json_put_string(&json, "algorithm", variant->mark.scheme->name);
        pm_json_put_integer(&json, "context_width", (uint64_t)variant->context_width);
        pm_json_put_string(&json, "tokenizer", tokenizer_of(diagnosis, variant));
        if (prf_of(variant))
            pm_json_put_string(&json, "prf", prf_of(variant));
        if (variant->for_scheme.table)
            pm_json_put_string(&json, "sampling_table", variant->for_scheme.table);
        pm_json_put_integer(&json, "num_texts", diagnosis->n_texts);
        pm_write_score(&json, &(pm_result){.score = score, .with_repair = true});
        pm_json_close(&json, '}');
        pm_buffer_puts(out, "\n");
    }
}

static void write_detail(pm_buffer *out, const char *name, const char *value)
{
    if (value) {
        pm_buffer_printf(out, ", %s ", name);
        pm_write_printable(out, pm_slice_of(value));
    }
}

void pm_diagnosis_write_table(const pm_diagnosis *diagnosis, pm_buffer *out)
{
    pm_buffer_printf(out, "%-12s  %9s  %7s  %5s  %s\n", "VERDICT", "P-VALUE", "SCORED", "WIDTH",
                     "SETTINGS");
    for (size_t i = 0; i < TABLE_ROWS; i++) {
        const pm_score *score = &diagnosis->ranked[i];
        const pm_profile *variant = variant_of(diagnosis, score);
        char p[32];
        pm_format_p(p, sizeof p, score->log10_p);
        pm_buffer_printf(out, "%-12s  %9s  %7zu  %5d  %s", pm_verdict_string(score->verdict), p,
                         score->num_scored_tokens, variant->context_width,
                         variant->mark.scheme->name);
        write_detail(out, "prf", prf_of(variant));
        write_detail(out, "table", variant->for_scheme.table);
        write_detail(out, "key of",
                     diagnosis->ring->origin->n_profiles > 1 ? score->profile_name : NULL);
        write_detail(out, "tokenizer", tokenizer_of(diagnosis, variant));
        pm_buffer_puts(out, "\n");
    }
}

/* A JSON string is a YAML one too. */
static void write_path_setting(pm_buffer *out, const char *name, const char *path)
{
    if (path) {
        pm_buffer_printf(out, "%s: ", name);
        pm_write_json_string(out, pm_slice_of(path));
        pm_buffer_puts(out, "\n");
    }
}

/* A config that still had one of these would not load. */
static void write_unwanted(const pm_profile *found, const pm_profile *own, pm_buffer *out)
{
    for (const pm_setting *setting = own->mark.scheme->settings; setting->name; setting++)
        if (!pm_profile_takes(found, setting->name))
            pm_buffer_printf(out, "Remove %s, if it is set.\n", setting->name);
    if (own->source_b.setting && !found->source_b.setting)
        pm_buffer_printf(out, "Remove %s.\n", own->source_b.setting->name);
}

static void write_yaml(const pm_diagnosis *diagnosis, const pm_profile *found,
                       const pm_profile *own, pm_buffer *out)
{
    if (found->mark.scheme->key_form == PM_HEX_KEYS && own->source.is_decimal)
        pm_buffer_puts(out, "# This algorithm takes the key as the same number in hex, with 0x.\n");
    pm_buffer_printf(out, "algorithm: %s\ncontext_width: %d\n", found->mark.scheme->name,
                     found->context_width);
    if (prf_of(found))
        pm_buffer_printf(out, "prf: %s\n", prf_of(found));
    write_path_setting(out, "sampling_table", found->for_scheme.table);
    write_path_setting(out, "tokenizer", tokenizer_of(diagnosis, found));
}

static void write_remedy(const pm_diagnosis *diagnosis, pm_buffer *out)
{
    const pm_score *best = diagnosis->ranked;
    const pm_profile *found = variant_of(diagnosis, best);
    const pm_profile *own = origin_of(diagnosis, found);
    if (best->log10_p > LOG10_CONVINCING)
        pm_buffer_puts(out, "That is weak evidence: check these settings on other texts.\n");
    if (!diagnosis->has_text)
        pm_buffer_puts(out,
                       "Token ids were scored. If their text is not found, pass --tokenizer.\n");
    const bool needs_repair = best->repaired && !own->repair_text;
    if (needs_repair)
        pm_buffer_puts(out, "The texts look copied, so set repair_text: true at the top level.\n");

    if (distance(diagnosis, found, own) == 0) {
        pm_buffer_printf(out,
                         "The config is %s. If single texts are not found, each has too little "
                         "of the mark%s.\nJudge them together, with detect --pool or --group-by.\n"
                         "Keep these settings",
                         needs_repair ? "otherwise right" : "right",
                         own->exclusions ? ", or the exclusions hide it" : "");
    } else {
        if (own->exclusions)
            pm_buffer_puts(out, "Exclusions fit one width and tokenizer, so calibrate again.\n");
        write_unwanted(found, own, out);
        pm_buffer_puts(out, "Keep the key, and use these settings");
    }
    write_detail(out, "in the profile", diagnosis->ring->origin->n_profiles > 1 ? own->name : NULL);
    pm_buffer_puts(out, ":\n\n");
    write_yaml(diagnosis, found, own, out);
}

static const char *other_key_advice(const pm_profile *own)
{
    if (own->source.setting->flags & PM_SECRET)
        return "Check the secret and key_label on both sides: philomark init makes a new secret "
               "each time";
    if (own->source.setting->flags & PM_LIST_SOURCE)
        return "Check the keys and their order. For transformers, check the table's seed and size "
               "too, or save it to a file on the machine that marked";
    return "Compare the keys on both sides. SGLang's are hex, so write 0x before their digits";
}

static void write_causes(const pm_diagnosis *diagnosis, pm_buffer *out)
{
    const pm_profile *best = variant_of(diagnosis, diagnosis->ranked);
    const pm_score *own = diagnosis->ranked;
    while (own->profile != 0)
        own++;
    pm_buffer_puts(out, "The likely causes:\n");
    if (diagnosis->ranked->log10_p < 0 &&
        distance(diagnosis, best, origin_of(diagnosis, best)) == 0)
        pm_buffer_puts(out,
                       "- A weak mark, as from a low temperature: the config's own settings scored "
                       "best. detect --pool tries only those, and so needs less evidence.\n");
    if (own->num_scored_tokens < ENOUGH_TOKENS)
        pm_buffer_printf(out,
                         "- Too little text. Only %zu of %zu tokens could be scored, as repeats "
                         "add nothing, and a weak mark needs thousands.\n",
                         own->num_scored_tokens, own->num_tokens);
    pm_buffer_printf(out, "- Another key. %s.\n", other_key_advice(best));
    if (diagnosis->has_text)
        pm_buffer_puts(out, "- Another tokenizer. Name the model's own with --tokenizer, or give "
                            "the token ids.\n");
    pm_buffer_puts(
        out, "- The mark was never applied, or had no choice to work with: greedy decoding, a "
             "very low temperature, or predictable text.\n"
             "- The text was rewritten, or is a small part of each record. Check "
             "--text-field, and try detect --spans.\n");
}

void pm_diagnosis_write_advice(const pm_diagnosis *diagnosis, pm_buffer *out)
{
    const pm_score *best = diagnosis->ranked;
    char p[32];
    pm_format_p(p, sizeof p, best->log10_p);
    pm_buffer_printf(out, "%s in %" PRIu64 " %s: p is %s, corrected for the %zu settings tried.\n",
                     best->is_watermarked ? "Found the mark" : "Found no mark", diagnosis->n_texts,
                     diagnosis->n_texts == 1 ? "text" : "texts together", p,
                     diagnosis->ring->n_profiles);
    if (best->is_watermarked)
        write_remedy(diagnosis, out);
    else
        write_causes(diagnosis, out);
}
