#include "output/provenance.h"

#include "input/record.h"
#include "output/html.h"

enum { MAX_INPUTS_SHOWN = 1000 };

static void write_cell(FILE *out, const char *name_or_null)
{
    fputs("<td><bdi>", out);
    pm_html_text(out, pm_slice_of(name_or_null ? name_or_null : "none"));
    fputs("</bdi></td>", out);
}

static bool has_exclusions(const pm_config *config)
{
    pm_profile_info profile = PM_PROFILE_INFO_INIT;
    for (size_t i = 0; pm_config_get_profile(config, i, &profile, NULL) == PM_OK; i++)
        if (profile.exclusions)
            return true;
    return false;
}

static void write_profiles(FILE *out, const pm_config *config)
{
    const bool with_exclusions = has_exclusions(config);
    fprintf(out,
            "<table>\n<tr><th>Profile</th><th>Scheme</th><th class=\"number\">Width</th>"
            "<th>Tokenizer</th>%s</tr>\n",
            with_exclusions ? "<th>Exclusions</th>" : "");
    pm_profile_info profile = PM_PROFILE_INFO_INIT;
    for (size_t i = 0; pm_config_get_profile(config, i, &profile, NULL) == PM_OK; i++) {
        fputs("<tr>", out);
        write_cell(out, profile.name);
        fprintf(out, "<td class=\"word\">%s</td><td class=\"number\">%zu</td>", profile.algorithm,
                profile.context_width);
        write_cell(out, profile.tokenizer);
        if (with_exclusions)
            write_cell(out, profile.exclusions);
        fputs("</tr>\n", out);
    }
    fputs("</table>\n", out);
}

static void write_settings(FILE *out, const pm_findings *found)
{
    fputs("<h2>Settings</h2>\n", out);
    write_profiles(out, found->config);
    fprintf(out,
            "<p class=\"figures\">Repair of the damage of copying was %s. The search for marked "
            "passages was %s.</p>\n",
            found->ring.repair_text ? "on" : "off", found->with_spans ? "on" : "off");
}

static void write_input(FILE *out, const pm_input_digest *input)
{
    fputs("<tr>", out);
    write_cell(out, pm_source_name(input->path));
    if (input->problem) {
        fprintf(out, "<td></td><td>None, as %s</td></tr>\n", input->problem);
        return;
    }
    fputs("<td class=\"number\">", out);
    pm_html_count(out, input->size);
    fprintf(out, "</td><td class=\"digest\"><code>%s</code></td></tr>\n", input->sha256);
}

static bool shows_source(const pm_shortlist *list, const char *source)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].source == source)
            return true;
    return false;
}

/* One digest stands for a list that is too long to show. */
static void write_digest_of_all(FILE *out, const pm_findings *found, size_t n_shown)
{
    EVP_MD_CTX *hash = pm_sha256_start();
    size_t n_digests = 0;
    for (size_t i = 0; i < found->n_inputs; i++) {
        if (found->inputs[i].problem)
            continue;
        pm_sha256_add(&hash, pm_slice_of(found->inputs[i].sha256));
        pm_sha256_add(&hash, pm_slice_of("\n"));
        n_digests++;
    }
    fputs("<p>These are ", out);
    pm_html_count(out, n_shown);
    fputs(" of ", out);
    pm_html_count(out, found->n_inputs);
    fputs(" inputs: the first, and any other that this page names. A list of all ", out);
    pm_html_count(out, n_digests);
    char sha256[PM_SHA256_HEX_SIZE] = "(memory ran out)";
    pm_sha256_finish(&hash, sha256);
    fprintf(out,
            " digests, one to a line in the order of the scan, has the SHA-256 <code>%s</code>."
            "</p>\n",
            sha256);
}

static void write_inputs(FILE *out, const pm_findings *found)
{
    fputs("<h2>Inputs</h2>\n<table>\n<tr><th>File</th><th class=\"number\">Bytes</th>"
          "<th>SHA-256, as stored</th></tr>\n",
          out);
    size_t n_shown = 0;
    for (size_t i = 0; i < found->n_inputs; i++) {
        const pm_input_digest *input = &found->inputs[i];
        if (i < MAX_INPUTS_SHOWN || shows_source(&found->flagged, input->path) ||
            shows_source(&found->failed, input->path) || shows_source(&found->few, input->path)) {
            write_input(out, input);
            n_shown++;
        }
    }
    fputs("</table>\n", out);
    if (n_shown < found->n_inputs)
        write_digest_of_all(out, found, n_shown);
}

void pm_provenance_write(FILE *out, const pm_findings *found)
{
    write_settings(out, found);
    write_inputs(out, found);
}
