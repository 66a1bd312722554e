#include "output/page.h"

#include "output/html.h"
#include "output/provenance.h"

#include <math.h>

/* The policy lets the page load nothing and run nothing, whatever it may hold. */
static const char head[] = PM_PAGE_OPENING
    "<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2330;--soft:#566070;--paper:#fff;--panel:#f3f5f8;"
    "--rule:#dde1e7;--seen:#2560b8;--chance:#a9b1bd;--mark:#ffe9a8}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--soft:#a3adbb;--paper:#14181f;"
    "--panel:#1f252f;--rule:#303845;--seen:#72a7f5;--chance:#5c6675;--mark:#5a4a12}}\n"
    "body{font:16px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:52rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}\n"
    "h1{margin-bottom:0}h2{margin-top:2.5rem}h3{font-size:1rem;margin:0}article{margin:1.75rem 0}\n"
    ".tally{display:flex;flex-wrap:wrap;gap:.6rem;padding:0;list-style:none}\n"
    ".tally li{flex:1 0 7rem;padding:.6rem .8rem;background:var(--panel);border-radius:6px}\n"
    ".tally b{display:block;font-size:1.5rem}\n"
    "dt{font-weight:600}dd{margin:0 0 .7rem}sup{line-height:0}figure{margin:0}\n"
    "table{border-collapse:collapse;width:100%;margin:1rem 0}\n"
    "th,td{padding:.4rem .6rem;text-align:left;vertical-align:baseline;"
    "border-bottom:1px solid var(--rule)}\n"
    "th{color:var(--soft);font-size:.9rem}th,.word,.number{white-space:nowrap}\n"
    ".number{text-align:right}.digest{width:60%}code{font-size:.75rem}\n"
    ".flagged{background:var(--mark)}.flagged .word{font-weight:600}\n"
    "@media(max-width:40rem){tr{display:flex;flex-wrap:wrap;border-bottom:1px solid var(--rule)}"
    "th,td{border:0;padding:.2rem .4rem}td,th:first-child{flex:100%}th,.word,.number{flex:1}}\n"
    ".figures,small,figcaption,header{color:var(--soft);font-size:.9rem;margin:.1rem 0}\n"
    "blockquote{white-space:pre-wrap;margin:.5rem 0;padding:.7rem 1rem;background:var(--panel);"
    "border-radius:6px;overflow:hidden}\n"
    "mark{background:var(--mark);color:inherit}.unscored{opacity:.55}\n"
    ".s1{background:#4a90f030}.s2{background:#4a90f060}.s3{background:#4a90f099}\n"
    "svg{width:100%}svg text{font-size:13px;fill:var(--soft);text-anchor:middle}\n"
    "svg line{stroke:var(--soft)}.seen{fill:var(--seen)}.chance{fill:var(--chance)}\n"
    "</style>\n</head>\n<body>\n<h1>Watermark scan</h1>\n";

static uint64_t num_scored(const pm_findings *found)
{
    return pm_count_scored(&found->counts);
}

static void write_count(FILE *out, uint64_t count, const char *label)
{
    fputs("<li><b>", out);
    pm_html_count(out, count);
    fprintf(out, "</b> %s</li>\n", label);
}

static void write_dateline(FILE *out, const pm_findings *found)
{
    struct tm utc;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%d", gmtime_r(&found->started_at, &utc));
    fprintf(out, "<header>Scanned on <time>%s</time> (UTC) with philomark %s</header>\n", date,
            pm_version());
}

static void write_results(FILE *out, const pm_findings *found)
{
    fputs("<table>\n<tr><th>Text</th><th>Verdict</th><th class=\"number\">p-value</th>"
          "<th class=\"number\">Tokens scored</th></tr>\n",
          out);
    for (size_t i = 0; i < found->few.count; i++)
        fputs(found->few.items[i].html, out);
    fputs("</table>\n", out);
}

static void write_tally(FILE *out, const pm_findings *found)
{
    fputs("<ul class=\"tally\">\n", out);
    write_count(out, pm_count_all(&found->counts), "in all");
    write_count(out, found->counts.of[PM_WATERMARKED], "watermarked");
    write_count(out, found->counts.of[PM_NOT_DETECTED], "not detected");
    write_count(out, found->counts.of[PM_TOO_SHORT], "too short");
    write_count(out, found->counts.of[PM_VERDICT_ERROR], "not scored");
    fputs("</ul>\n", out);
}

static void write_summary(FILE *out, const pm_findings *found)
{
    fprintf(out,
            "<p>A text is flagged as watermarked when its p-value is %g or less. "
            "This scan flagged <b>",
            found->ring.p_value_threshold);
    pm_html_count(out, found->counts.of[PM_WATERMARKED]);
    fputs("</b> of ", out);
    pm_html_count(out, num_scored(found));
    fputs(". If none had the mark, the number flagged by chance would average <b>", out);
    pm_html_expected(out, found->ring.p_value_threshold * (double)num_scored(found));
    fputs("</b>.", out);
    if (found->ring.n_profiles > 1)
        fprintf(out, " The p-values allow for the %zu profiles that were tried.",
                found->ring.n_profiles);
    fputs("</p>\n", out);
}

static void write_meanings(FILE *out, const pm_findings *found)
{
    fprintf(out,
            "<h2>What a verdict means</h2>\n<dl>\n"
            "<dt>Watermarked</dt>\n<dd>The wording fits one of your keys better than chance "
            "readily explains. The p-value is how often a text without the mark would fit as "
            "well; it is not the probability that this text is unmarked. The verdict does not say "
            "who used the model, or that the whole text came from it. In a large scan some "
            "unmarked texts will be flagged, and more if they share boilerplate, so never act "
            "against someone on this alone.</dd>\n"
            "<dt>Not detected</dt>\n<dd>No mark of your keys was found. That says nothing about "
            "who or what wrote the text. Another model or key leaves no trace here, and "
            "paraphrase, translation or very predictable wording can hide the mark.</dd>\n"
            "<dt>Too short</dt>\n<dd>No mark was found, but fewer than %zu tokens could be "
            "scored, so one could easily have been missed.</dd>\n</dl>\n",
            found->ring.min_scored_tokens);
}

/* The plot, in the units of its view box. */
enum { PLOT_WIDTH = 820, BASELINE = 240, TALLEST_BAR = 190, BAR_WIDTH = 30 };

static double chance_in_decade(const pm_findings *found, int decade)
{
    return (double)num_scored(found) * pow(10, -decade) * (decade == PM_DECADES - 1 ? 1 : 0.9);
}

static void write_bar(FILE *out, const char *class, int x, double count, double total)
{
    const double height = TALLEST_BAR * log1p(count) / log1p(total);
    if (count < 0.05)
        return;
    fprintf(out, "<rect class=\"%s\" x=\"%d\" y=\"%.1f\" width=\"%d\" height=\"%.1f\"/>", class, x,
            BASELINE - height, BAR_WIDTH, height);
    fprintf(out, "<text x=\"%d\" y=\"%.1f\">", x + BAR_WIDTH / 2, BASELINE - height - 5);
    if (count >= 999500)
        fprintf(out, "%.3gM", count / 1e6);
    else if (count >= 999.5)
        fprintf(out, "%.3gk", count / 1e3);
    else
        fprintf(out, count >= 9.95 ? "%.0f" : "%.2g", count);
    fputs("</text>\n", out);
}

static void write_axis_label(FILE *out, int x, int decade)
{
    fprintf(out, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/><text x=\"%d\" y=\"%d\">", x, x,
            BASELINE, BASELINE + 6, x, BASELINE + 22);
    if (decade == PM_DECADES)
        fputs("0", out);
    else if (decade <= 3)
        fprintf(out, "%g", pow(10, -decade));
    else
        fprintf(out, "10<tspan dy=\"-5\" font-size=\"10\">&minus;%d</tspan>", decade);
    fputs("</text>\n", out);
}

static void write_plot(FILE *out, const pm_findings *found)
{
    const int margin = 10, step = (PLOT_WIDTH - 2 * margin) / PM_DECADES;
    const double total = (double)num_scored(found);
    fprintf(out,
            "<h2>The p-values against chance</h2>\n<figure>\n"
            "<svg viewBox=\"0 0 %d 290\" role=\"img\" aria-label=\"Texts by p-value\">\n"
            "<rect class=\"seen\" x=\"270\" y=\"4\" width=\"12\" height=\"12\"/>"
            "<text x=\"320\" y=\"15\">this scan</text>\n"
            "<rect class=\"chance\" x=\"400\" y=\"4\" width=\"12\" height=\"12\"/>"
            "<text x=\"485\" y=\"15\">expected by chance</text>\n"
            "<text x=\"410\" y=\"284\">p-value (stronger evidence to the right)</text>\n"
            "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>\n",
            PLOT_WIDTH, margin, PLOT_WIDTH - margin, BASELINE, BASELINE);
    for (int decade = 0; decade < PM_DECADES; decade++) {
        const int middle = margin + decade * step + step / 2;
        write_bar(out, "seen", middle - BAR_WIDTH - 4, (double)found->decades[decade], total);
        write_bar(out, "chance", middle + 4, chance_in_decade(found, decade), total);
    }
    for (int decade = 0; decade <= PM_DECADES; decade++)
        write_axis_label(out, margin + decade * step, decade);
    fputs("</svg>\n<figcaption>The number of texts in each range, on a logarithmic scale. "
          "Unmarked texts follow the grey bars, or lie further left if several profiles or "
          "passages were tried. Marked texts gather at the right.</figcaption>\n</figure>\n",
          out);
}

static void write_shortfall(FILE *out, const char *which, size_t shown, uint64_t total)
{
    if (shown == total)
        return;
    fprintf(out, "<p>These are the %s %zu of ", which, shown);
    pm_html_count(out, total);
    fputs(". The results of the scan list them all.</p>\n", out);
}

/* Warns when a scan this large could well have found such a score by chance. */
static void write_caution(FILE *out, const pm_findings *found, double log10_p)
{
    const double by_chance = (double)num_scored(found) * pow(10, log10_p);
    if (by_chance <= found->ring.p_value_threshold)
        return;
    fputs("<p><b>This may be chance.</b> In a scan of this size, the number of unmarked texts "
          "that score as well would average ",
          out);
    pm_html_expected(out, by_chance);
    fputs(".</p>\n", out);
}

static void write_flagged(FILE *out, const pm_findings *found)
{
    fputs("<h2>Flagged texts</h2>\n", out);
    write_shortfall(out, "strongest", found->flagged.count, found->counts.of[PM_WATERMARKED]);
    if (found->token_scores)
        fputs("<p>The deeper its blue, the higher a token scored; faint tokens were not scored. "
              "These scores help a forger, so keep this page private.</p>\n",
              out);
    for (size_t i = 0; i < found->flagged.count; i++) {
        fprintf(out, "<article>\n%s", found->flagged.items[i].html);
        write_caution(out, found, found->flagged.items[i].log10_p);
        fputs("</article>\n", out);
    }
}

static void write_failures(FILE *out, const pm_findings *found)
{
    fputs("<h2>Records that could not be scored</h2>\n", out);
    write_shortfall(out, "first", found->failed.count, found->counts.of[PM_VERDICT_ERROR]);
    fputs("<ul>\n", out);
    for (size_t i = 0; i < found->failed.count; i++)
        fputs(found->failed.items[i].html, out);
    fputs("</ul>\n", out);
}

void pm_page_write(FILE *out, const pm_findings *found)
{
    fputs(head, out);
    write_dateline(out, found);
    if (found->few.count > 0)
        write_results(out, found);
    else
        write_tally(out, found);
    write_summary(out, found);
    if (num_scored(found) > PM_FEW_TEXTS)
        write_plot(out, found);
    write_meanings(out, found);
    if (found->flagged.count > 0)
        write_flagged(out, found);
    if (found->counts.of[PM_VERDICT_ERROR] > 0)
        write_failures(out, found);
    pm_provenance_write(out, found);
    fputs("</body>\n</html>\n", out);
}
