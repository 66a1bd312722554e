#include "samples.h"

#include "base/portable.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(loading, .init = scratch_enter, .fini = scratch_leave);

#define MODEL "`model`:{`vocab`:{`a`:0},`merges`:[]}"
#define WITH(section, component) "{`" section "`:" component "," MODEL "}"
#define SPLIT(regex) WITH("pre_tokenizer", "{`type`:`Split`,`pattern`:{`Regex`:`" regex "`}}")
#define REPLACE "{`type`:`Replace`,`pattern`:{`String`:`a`},`content`:`aaaaaaaa`}"
#define VERSION_2(members)                                                                         \
    "{`version`:`2.0`," members ",`model`:{`vocab`:{`a`:0},`merges`:[],`byte_level`:false}}"
#define REGEX(members)                                                                             \
    VERSION_2("`pre_tokenizer`:{`type`:`Split`,`pattern`:{`Regex`:{" members "}}}")
#define FANCY(regex) REGEX("`pattern`:`" regex "`,`syntax`:`fancy_regex`")
#define NFC4 "{`type`:`NFC`},{`type`:`NFC`},{`type`:`NFC`},{`type`:`NFC`}"

static const struct {
    const char *json;
    pm_status status;
    const char *words;
} refusals[] = {
    {"", PM_ERR_FORMAT, "empty"},
    {"version https://git-lfs", PM_ERR_FORMAT, "a Git LFS pointer"},
    {"<!DOCTYPE html>", PM_ERR_FORMAT, "line 1, column 1: not valid JSON"},
    {"\x0A\x0E\x0A\xFF", PM_ERR_FORMAT, "line 3, column 1: not UTF-8"},
    {"{\n `\xC3\xA9`: [1,", PM_ERR_FORMAT, "line 2, column 10: the JSON is cut short"},
    {"{`a`:1,}", PM_ERR_FORMAT, "column 8: not valid JSON: expected a name in double quotes"},
    {"{`a`:`\\ud800`}", PM_ERR_FORMAT, "half of a surrogate pair"},
    {"{" MODEL "}{}", PM_ERR_FORMAT, "the end of the file"},
    {"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", PM_ERR_LIMIT, "32 levels"},
    {"{`model_max_length`:1024}", PM_ERR_FORMAT, "not a tokenizer.json"},
    {"{`the`:1,`model`:2}", PM_ERR_FORMAT, "not a tokenizer.json"},
    {"{`model`:{`vocab`:{}}}", PM_ERR_FORMAT, "\"merges\" is missing"},
    {"{`model`:{`vocab`:{`a`:-1}}}", PM_ERR_FORMAT, "column 24: an id must be a whole number"},
    {"{`model`:{`vocab`:{`a`:`1`}}}", PM_ERR_FORMAT, "must be a number, not a string"},
    {"{`model`:{`vocab`:{`a`:16777216}}}", PM_ERR_LIMIT, "2^24"},
    {"{`model`:{`vocab`:{`a`:0,`b`:0}}}", PM_ERR_FORMAT, "two tokens have the id 0"},
    {"{`model`:{`vocab`:{`\\u001b`:0,`\\u001b`:1}}}", PM_ERR_FORMAT, "\"\\u001B\" is listed twice"},
    {"{`model`:{`vocab`:{`a`:0},`merges`:[`a`]}}", PM_ERR_FORMAT, "must name two tokens"},
    {"{`model`:{`vocab`:{`a`:0},`merges`:[`a b`]}}", PM_ERR_FORMAT, "part \"b\" is not in"},
    {"{`model`:{`vocab`:{`a`:0},`merges`:[[`a`,`a`]]}}", PM_ERR_FORMAT, "result \"aa\" is not in"},
    {"{`model`:{`vocab`:{},`merges`:[],`unk_token`:`?`}}", PM_ERR_FORMAT, "unk_token"},
    {"{`added_tokens`:[{`content`:`b`}],`model`:{`vocab`:{`a`:1},`merges`:[]}}", PM_ERR_FORMAT,
     "id 1, which is in use"},
    {"{`model`:{`type`:`WordLevel`}}", PM_ERR_UNSUPPORTED, "\"WordLevel\""},
    {"{`model`:{`vocab`:[]}}", PM_ERR_FORMAT, "the Unigram vocab is empty"},
    {"{`model`:{`vocab`:[[`a`]]}}", PM_ERR_FORMAT, "column 20: each entry of a Unigram vocab"},
    {"{`model`:{`vocab`:[[`a`,`1`]]}}", PM_ERR_FORMAT, "a token and its score"},
    {"{`model`:{`vocab`:[[`a`,-1e309]]}}", PM_ERR_FORMAT, "the score is out of range"},
    {"{`model`:{`vocab`:[[`a`,0]],`unk_id`:1}}", PM_ERR_FORMAT, "unk_id is not in the vocabulary"},
    {"{`model`:{`max_input_chars_per_word`:100}}", PM_ERR_UNSUPPORTED, "\"WordPiece\""},
    {"{`model`:{`dropout`:0.1}}", PM_ERR_UNSUPPORTED, "dropout"},
    {"{`model`:{`end_of_word_suffix`:`</w>`}}", PM_ERR_UNSUPPORTED, "end_of_word_suffix"},
    {"{`model`:{`continuing_subword_prefix`:`##`}}", PM_ERR_UNSUPPORTED, "continuing_subword"},
    {WITH("version", "`3.0`"), PM_ERR_UNSUPPORTED, "column 12: version \"3.0\""},
    {WITH("version", "2"), PM_ERR_FORMAT, "version must be a string"},
    {WITH("version", "`2.0`"), PM_ERR_FORMAT, "\"byte_level\" is missing"},
    {WITH("piece_normalizer", "{`type`:`PrefixSpace`}"), PM_ERR_UNSUPPORTED,
     "column 2: the member \"piece_normalizer\" is not known"},
    {VERSION_2("`piece_normalizer`:{`type`:`New`}"), PM_ERR_UNSUPPORTED,
     "piece_normalizer \"New\""},
    {"{`version`:`2.0`,`pre_tokenizer`:{`type`:`ByteLevel`},"
     "`model`:{`vocab`:{`a`:0},`merges`:[],`byte_level`:true}}",
     PM_ERR_UNSUPPORTED, "\"ByteLevel\" is not supported before a model that has byte_level"},
    {VERSION_2("`pre_tokenizer`:{`type`:`Metaspace`,`replacement`:`_`}"), PM_ERR_UNSUPPORTED,
     "\"Metaspace\" is not supported in version 2.0"},
    {REGEX("`pattern`:`a`,`syntax`:`pcre`"), PM_ERR_UNSUPPORTED, "syntax \"pcre\""},
    {FANCY("(?m:^a)"), PM_ERR_UNSUPPORTED, "\"(?m\" in a fancy-regex pattern"},
    {FANCY("[a-z--b]"), PM_ERR_UNSUPPORTED, "\"--\""},
    {FANCY("[[:alpha:]]"), PM_ERR_UNSUPPORTED, "\"[:\""},
    {FANCY("a{2}?"), PM_ERR_UNSUPPORTED, "\"{2}?\""},
    {FANCY("\\\\<a"), PM_ERR_UNSUPPORTED, "\"\\<\""},
    {FANCY("(?i:ss)"), PM_ERR_UNSUPPORTED, "case-insensitive \"ss\""},
    {WITH("normalizer", "{`type`:`Nmt`}"), PM_ERR_UNSUPPORTED, "column 23: the normalizer \"Nmt\""},
    {WITH("normalizer", "{`type`:`Strip`}"), PM_ERR_FORMAT, "\"strip_left\" is missing"},
    {WITH("normalizer", "{`type`:`Precompiled`,`precompiled_charsmap`:`AA?A`}"), PM_ERR_FORMAT,
     "column 60: the precompiled_charsmap is damaged: it is not Base64"},
    {WITH("normalizer", "{`type`:`Precompiled`,`precompiled_charsmap`:``}"), PM_ERR_FORMAT,
     "it is cut short"},
    {WITH("normalizer", "{`type`:`Strip`,`strip_left`:true,`strip_right`:true},"
                        "`added_tokens`:[{`content`:` `,`normalized`:true}]"),
     PM_ERR_UNSUPPORTED, "\" \" normalizes to nothing"},
    {WITH("normalizer", "{`type`:`Sequence`,`normalizers`:[" REPLACE "," REPLACE "," REPLACE "]}"),
     PM_ERR_LIMIT, "enlarge"},
    {WITH("normalizer", "{`type`:`Sequence`,`normalizers`:[" NFC4 "," NFC4 "," NFC4 "," NFC4 "]}"),
     PM_ERR_LIMIT, "16 steps"},
    {WITH("pre_tokenizer", "{`type`:`UnicodeScripts`}"), PM_ERR_UNSUPPORTED, "\"UnicodeScripts\""},
    {WITH("pre_tokenizer", "{`type`:`Metaspace`,`replacement`:`ab`}"), PM_ERR_FORMAT,
     "one character"},
    {SPLIT("\\\\X+"), PM_ERR_UNSUPPORTED, "column 53: \"\\X\" in a pattern"},
    {SPLIT("a\\\\Kb"), PM_ERR_UNSUPPORTED, "\"\\K\""},
    {SPLIT("(a)\\\\g<1>"), PM_ERR_UNSUPPORTED, "\"\\g\""},
    {SPLIT("[\\\\p{In_Arabic}]"), PM_ERR_UNSUPPORTED, "the property \"In_Arabic\""},
    {SPLIT("(a"), PM_ERR_FORMAT, "parenthesis"},
    {SPLIT("a)(b"), PM_ERR_FORMAT, "parenthesis"},
    {SPLIT("[a"), PM_ERR_FORMAT, "the pattern \"[a\" is not valid"},
};

Test(loading, names_the_cause_and_the_place)
{
    for (size_t i = 0; i < PM_COUNT(refusals); i++) {
        char *json = requote(refusals[i].json);
        pm_tokenizer *tokenizer;
        MUST_REFUSE(pm_tokenizer_parse(json, strlen(json), &tokenizer, &error), refusals[i].status,
                    refusals[i].words);
        cr_assert_null(tokenizer);
        cr_assert_eq(pm_tokenizer_parse(json, strlen(json), &tokenizer, NULL), refusals[i].status);
        free(json);
    }
}

Test(loading, finds_the_file_in_a_folder_and_names_it_in_errors)
{
    pm_tokenizer *tokenizer;
    cr_assert_eq(mkdir("model", 0700), 0);
    MUST_REFUSE(pm_tokenizer_load("model/", &tokenizer, &error), PM_ERR_IO,
                "model/tokenizer.json: cannot read the tokenizer: No such file");
    write_text("model/tokenizer.json", "{");
    MUST_REFUSE(pm_tokenizer_load("model", &tokenizer, &error), PM_ERR_FORMAT,
                "model/tokenizer.json: line 1, column 2");

    write_text(
        "model/tokenizer.json",
        "\xEF\xBB\xBF{\"model\":\r\n{\"vocab\":{\"a\\u0000b\":0,\"a\":4},\"merges\":[]}}\r\n");
    MUST(pm_tokenizer_load("model", &tokenizer, &error));
    cr_assert_eq(pm_tokenizer_vocab_size(tokenizer), 5);
    pm_tokenizer_destroy(tokenizer);

    cr_assert_eq(truncate("model/tokenizer.json", (256 << 20) + 1), 0);
    MUST_REFUSE(pm_tokenizer_load("model", &tokenizer, &error), PM_ERR_LIMIT, "256 MiB");
    cr_assert_eq(unlink("model/tokenizer.json") | rmdir("model"), 0);
}

Test(loading, keeps_the_cause_after_a_long_path)
{
    char path[900];
    memset(path, '/', sizeof path);
    memcpy(path + sizeof path - sizeof "absent.json", "absent.json", sizeof "absent.json");
    pm_tokenizer *tokenizer;
    MUST_REFUSE(pm_tokenizer_load(path, &tokenizer, &error), PM_ERR_IO, "absent.json: cannot read");
}

static bool fingerprints_agree(const char *first, const char *second)
{
    pm_tokenizer *a = tokenizer_from(requote(first)), *b = tokenizer_from(requote(second));
    const int order = memcmp(pm_tokenizer_fingerprint(a), pm_tokenizer_fingerprint(b),
                             PM_TOKENIZER_FINGERPRINT_SIZE);
    pm_tokenizer_destroy(a);
    pm_tokenizer_destroy(b);
    return order == 0;
}

Test(loading, fingerprints_the_rules_and_not_the_layout)
{
    cr_assert(fingerprints_agree(
        "{`model`:{`vocab`:{`a`:0,`aa`:1},`merges`:[`a a`]}}",
        "{`padding`: {}, `model`: {`merges`: [[`a`, `\\u0061`]], `vocab`: {`aa`: 1, `a`: 0},\n"
        "`type`: `BPE`, `fuse_unk`: false}, `added_tokens`: [], `normalizer`: null}"));

    static const char *const different[] = {
        "{" MODEL "}",
        "{`model`:{`vocab`:{`a`:1},`merges`:[]}}",
        "{`model`:{`vocab`:{`a`:0,`aa`:1},`merges`:[]}}",
        "{`model`:{`vocab`:{`a`:0,`aa`:1},`merges`:[`a a`]}}",
        "{`model`:{`vocab`:{`a`:0},`merges`:[],`ignore_merges`:true}}",
        WITH("added_tokens", "[{`content`:`a`}]"),
        WITH("added_tokens", "[{`content`:`a`,`lstrip`:true}]"),
        WITH("normalizer", "{`type`:`NFC`}"),
        SPLIT("a"),
        SPLIT("a+"),
    };
    for (size_t i = 0; i < PM_COUNT(different); i++)
        for (size_t j = 0; j < i; j++)
            cr_assert_not(fingerprints_agree(different[i], different[j]), "%zu and %zu", i, j);
}
