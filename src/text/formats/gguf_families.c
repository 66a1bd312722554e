/*
 * These give the words of llama.cpp b9222, which are not always those of the model's own
 * tokenizer.json. tests/text/test_gguf_ids.py holds every name to it. A pattern's text counts in
 * the tokenizer's fingerprint, so it must not be respelled.
 */
#include "text/formats/gguf_families.h"

#include "text/steps/scanners.h"

/* clang-format off */
#define GPT2 PM_PATTERN_GPT2
#define LLAMA3 PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, "{1,3}")
#define QWEN2 PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, "")
#define TRIPLES "[0-9]{3}"

/* In llama.cpp a range never matches white space outside ASCII, hence the gaps. */
#define DEEPSEEK_SCRIPTS \
    "[\\u0800-\\u167F\\u1681-\\u1FFF\\u200B-\\u2027\\u202A-\\u202E\\u2030-\\u205E" \
    "\\u2060-\\u2FFF\\u3001-\\u9FA5\\uAC00-\\uD7FF]+"
#define DEEPSEEK_CASED_LETTERS \
    "[^\\P{L}\\p{Lm}\\p{Lo}\\u0560-\\u0588\\u10C7-\\u10FF\\u1C80-\\u1C88\\u2D00-\\u2D2D" \
    "\\uA790-\\uAB68\\x{10570}-\\x{105BC}\\x{16E40}-\\x{1DF2A}]+"

#define BLOOM " ?[^\\s()|.,!?\\u060C\\u06D4\\u0964\\u2026\\u3001\\u3002\\uFF0C]+"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): patterns are joined from parts */
static const pm_gguf_family pre_tokenizers[] = {
    {"gpt-2 phi-2 mpt olmo jais trillion exaone4 gigachat mellum a.x-4.0 granite-docling ",
     .patterns = {GPT2}},
    {"smollm starcoder refact command-r codeshell exaone minerva-7b ",
     .patterns = {"\\p{N}", GPT2}},
    {"llama-bpe llama3 llama-v3 falcon3 falcon-h1 pixtral midm-2.0 lfm2 ",
     .patterns = {LLAMA3}, .ignore_merges = true},
    {"dbrx smaug-bpe glm4 chatglm-bpe ",
     .patterns = {LLAMA3}},
    {"qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez grok-2 solar-open kormo bailingmoe "
     "bailingmoe2 llada-moe ",
     .patterns = {QWEN2}},
    {"qwen35 ",
     .patterns = {PM_PATTERN_QWEN35(PM_PATTERN_ASCII_CONTRACTION)}},
    {"seed-coder ",
     .patterns = {PM_PATTERN_GGUF_SEED}},
    {"tekken ",
     .patterns = {PM_PATTERN_GGUF_TEKKEN}, .ignore_merges = true},
    {"gpt-4o llama4 minimax-m2 kanana2 ",
     .patterns = {PM_PATTERN_GGUF_O200K}},
    {"kimi-k2 ",
     .patterns = {PM_PATTERN_GGUF_KIMI}},
    {"deepseek-v3 hunyuan-dense joyai-llm ",
     .patterns = {"\\p{N}{1,3}", "[\\u3040-\\u30FF\\u4E00-\\u9FA5]+", PM_PATTERN_GGUF_DEEPSEEK}},
    {"deepseek-coder ",
     .patterns = {"[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", DEEPSEEK_SCRIPTS, "\\p{N}"}},
    {"deepseek-llm ",
     .patterns = {"[\\r\\n]", "\\s?" DEEPSEEK_CASED_LETTERS,
                  "\\s?[!-/:-~\\u2018-\\u201F\\u3001\\u3002\\uFF01-\\uFF0F\\uFF1A-\\uFF5E]+",
                  "(?<!\\s)\\s++$", DEEPSEEK_SCRIPTS, "\\p{N}+"}},
    {"falcon ",
     .patterns = {"[\\p{P}$+<=>^~|`]+", GPT2, TRIPLES}},
    {"bloom poro-chat gpt3-finnish ",
     .patterns = {BLOOM}},
    {"viking ",
     .patterns = {BLOOM, "\\p{N}"}},
    {"default ",
     .patterns = {"[\\p{P}$+<=>^~|]+", GPT2, "\\p{N}+", TRIPLES}},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static const pm_gguf_family models[] = {
    {"llama ", .kind = PM_GGUF_SENTENCEPIECE},
    {"gemma4 ", .patterns = {"\\n+"}, .kind = PM_GGUF_GEMMA4},
};

#define KEY(role) "tokenizer.ggml." role "_token_id "

const pm_gguf_role pm_gguf_roles[PM_GGUF_NUM_ROLES] = {
    {NULL, "</s> <eos> <EOT> _<EOT> [EOS] [EOT] <end_of_turn> <end_of_utterance> <turn|> <|call|> "
           "<|calls|> <|channel|> <|constrain|> <|end|> <|end_of_text|> <|endoftext|> <|eom_id|> "
           "<|eot_id|> <|flush|> <|im_end|> <|message|> <|return|> <|start|> <|tool_response> "
           "<｜end▁of▁sentence｜> "},
    {KEY("fim_pre") KEY("prefix"),
     "<|fim_prefix|> <fim_prefix> <fim-prefix> <｜fim▁begin｜> <|code_prefix|> <|prefix|> "
     "▁<PRE> <PRE> "},
    {KEY("fim_suf") KEY("suffix"),
     "<|fim_suffix|> <fim_suffix> <fim-suffix> <｜fim▁hole｜> <|code_suffix|> <|suffix|> "
     "▁<SUF> <SUF> "},
    {KEY("fim_mid") KEY("middle"),
     "<|fim_middle|> <fim_middle> <fim-middle> <｜fim▁end｜> <|code_middle|> <|middle|> "
     "▁<MID> <MID> "},
    {KEY("fim_pad"), "<|fim_pad|> <fim_pad> <fim-pad> <PAD> [PAD] "},
    {KEY("fim_rep"), "<|fim_repo|> <|repo_name|> <fim-repo> <reponame> <REPO> "},
    {KEY("fim_sep"), "<|file_sep|> "},
};
/* clang-format on */

pm_slice pm_gguf_take_word(const char **list)
{
    const pm_slice word = {*list, strcspn(*list, " ")};
    *list += word.size + 1;
    return word;
}

bool pm_gguf_lists(const char *list, pm_slice word)
{
    while (*list)
        if (pm_slice_equal(pm_gguf_take_word(&list), word))
            return true;
    return false;
}

bool pm_gguf_mentions(pm_slice text, const char *word)
{
    for (size_t end = strlen(word); end <= text.size; end++)
        if (pm_slice_is_any_case(pm_slice_part(text, end - strlen(word), end), word))
            return true;
    return false;
}

static const pm_gguf_family *find(const pm_gguf_family *families, size_t count, pm_slice name)
{
    for (size_t i = 0; i < count; i++)
        if (pm_gguf_lists(families[i].names, name))
            return &families[i];
    return NULL;
}

const pm_gguf_family *pm_gguf_family_of_model(pm_slice name)
{
    return find(models, PM_COUNT(models), name);
}

const pm_gguf_family *pm_gguf_family_of_pre_tokenizer(pm_slice name)
{
    return find(pre_tokenizers, PM_COUNT(pre_tokenizers), name);
}
