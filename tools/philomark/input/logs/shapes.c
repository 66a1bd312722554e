#include "input/logs/shapes.h"

#define ROWS(...) ((const pm_shape_row[]){__VA_ARGS__, {.name = ""}})

#define REASONING .writing = PM_WRITING_REASONING
#define ANSWER .writing = PM_WRITING_ANSWER
#define ASIDE .writing = PM_WRITING_ASIDE
#define ARGUMENTS .writing = PM_WRITING_ARGUMENTS
#define INHERITED .writing = PM_WRITING_INHERITED

#define RECORD .object = PM_SHAPE_RECORD
#define MESSAGE .object = PM_SHAPE_MESSAGE
#define PART .object = PM_SHAPE_PART
#define CALL .object = PM_SHAPE_CALL
#define PARTS .list = PM_SHAPE_PART
#define CALLS .list = PM_SHAPE_CALL
#define TURNS .list = PM_SHAPE_MESSAGE
#define PROMPTS .list = PM_SHAPE_MESSAGE, .speaker = PM_SPEAKER_OTHER
#define REPLIES .list = PM_SHAPE_MESSAGE, .speaker = PM_SPEAKER_MODEL

#define IGNORED .signs = 0
#define CHAT (PM_SIGN_WHOLE | PM_SIGN_REPLY)
#define ITEM_EVENT (PM_SIGN_EVENT | PM_SIGN_ITEM)
#define LAST_EVENT (PM_SIGN_WHOLE | PM_SIGN_SUMS_UP)

/* Results come in the order of these rows. */
// clang-format off
const pm_shape_row *const pm_shapes[PM_SHAPE_COUNT] = {
    [PM_SHAPE_RECORD] = ROWS(
        {"id", .slot = PM_SLOT_ID},
        {"responseId", .slot = PM_SLOT_ID, .signs = PM_SIGN_STAMPED},
        {"response_id", .slot = PM_SLOT_ID},
        {"custom_id", .slot = PM_SLOT_CUSTOM_ID, .signs = PM_SIGN_WHOLE},
        {"request_id", .slot = PM_SLOT_REQUEST_ID},
        {"model", .slot = PM_SLOT_ORIGIN},
        {"role", .slot = PM_SLOT_ROLE},
        {"from", .slot = PM_SLOT_FROM},

        /* Chats, and the requests that repeat them. */
        {"request", RECORD, TURNS, .signs = CHAT | PM_SIGN_PROMPT},
        {"kwargs", RECORD},
        {"proxy_server_request", RECORD},
        {"messages", TURNS, .signs = CHAT},
        {"conversations", TURNS, .signs = CHAT},
        {"conversation", TURNS, .is = "[*", .signs = CHAT},
        {"contents", PROMPTS, .signs = CHAT | PM_SIGN_PROMPT},
        {"input", RECORD, PROMPTS, .signs = PM_SIGN_PROMPT},
        {"prompt", PROMPTS, .signs = PM_SIGN_PROMPT},
        {"question", .signs = PM_SIGN_QUESTION},

        /* OpenAI's chats and completions, Gemini, vLLM, and OpenAI's Responses. */
        {"choices", REPLIES},
        {"candidates", REPLIES, .signs = PM_SIGN_MAYBE_CHUNK},
        {"outputs", REPLIES, .signs = PM_SIGN_WHOLE},
        {"output", RECORD, REPLIES, .signs = PM_SIGN_OUTPUT},
        {"object", .is = "chat.completion", .signs = PM_SIGN_WHOLE},
        {"object", .is = "text_completion", .signs = PM_SIGN_MAYBE_CHUNK},
        {"object", .is = "*.chunk", .signs = PM_SIGN_CHUNK},
        {"usage", .signs = PM_SIGN_USAGE},
        {"prompt_filter_results", .signs = PM_SIGN_USAGE},
        {"usageMetadata", .signs = PM_SIGN_USAGE | PM_SIGN_STAMPED},
        {"usage_metadata", .signs = PM_SIGN_USAGE},
        {"modelVersion", .signs = PM_SIGN_STAMPED},

        /* Ollama, and llama-server's own routes. */
        {"done", .is = "false", .signs = PM_SIGN_REPLY | PM_SIGN_CHUNK},
        {"done", .is = "true", .signs = PM_SIGN_REPLY | PM_SIGN_ENDS},
        {"stop", .is = "false", .signs = PM_SIGN_REPLY | PM_SIGN_CHUNK},
        {"stop", .is = "true", .signs = PM_SIGN_REPLY | PM_SIGN_ENDS},
        {"stop_type", .signs = PM_SIGN_REPLY},
        {"tokens_predicted", .signs = PM_SIGN_REPLY},
        {"message", MESSAGE},
        {"thinking", REASONING, .beside = PM_SIGN_REPLY, .signs = PM_SIGN_THOUGHT},
        {"reasoning", REASONING, .beside = PM_SIGN_REPLY, .signs = PM_SIGN_THOUGHT},
        {"reasoning_content", REASONING, .beside = PM_SIGN_REPLY, .signs = PM_SIGN_THOUGHT},
        {"content", ANSWER, .beside = PM_SIGN_REPLY},

        /* What proxies and batch jobs wrap a reply in, and what data sets call one. */
        {"response", ANSWER, RECORD, TURNS, .beside = PM_SIGN_REPLY},
        {"response", RECORD, TURNS, .signs = PM_SIGN_QUESTION},
        {"response_body", RECORD},
        {"response_obj", RECORD},
        {"body", RECORD},
        {"result", RECORD},
        {"data", RECORD},
        {"chunk", RECORD},
        {"event", RECORD},
        {"completion", RECORD, TURNS, .signs = PM_SIGN_QUESTION},
        {"chosen", RECORD, TURNS},
        {"rejected", RECORD, TURNS},
        {"answer", RECORD, .signs = PM_SIGN_QUESTION},
        {"reply", RECORD},

        /* Prose that the model did not write, or that repeats what it wrote. */
        {"text", IGNORED},
        {"system", IGNORED},
        {"system_prompt", IGNORED},
        {"system_instruction", IGNORED},
        {"systemInstruction", IGNORED},
        {"instructions", IGNORED},
        {"tools", IGNORED},
        {"functions", IGNORED},
        {"response_format", IGNORED},
        {"model_parameters", IGNORED},
        {"metadata", IGNORED},
        {"error", IGNORED},
        {"error_str", IGNORED},
        {"error_information", IGNORED},
        {"output_text", IGNORED, .beside = PM_SIGN_OUTPUT},

        /* The events of Anthropic's streams, and of OpenAI's Responses. */
        {"type", .is = "message_start", .signs = PM_SIGN_EVENT | PM_SIGN_OPENS},
        {"type", .is = "content_block_*", .signs = PM_SIGN_EVENT},
        {"type", .is = "message_delta", .signs = PM_SIGN_EVENT},
        {"type", .is = "message_stop", .signs = PM_SIGN_EVENT | PM_SIGN_ENDS},
        {"type", .is = "ping", .signs = PM_SIGN_USAGE},
        {"type", .is = "response.created", .signs = ITEM_EVENT | PM_SIGN_OPENS},
        {"type", .is = "response.completed", .signs = LAST_EVENT},
        {"type", .is = "response.incomplete", .signs = LAST_EVENT},
        {"type", .is = "response.failed", .signs = LAST_EVENT},
        {"type", .is = "response.*.done", .signs = ITEM_EVENT | PM_SIGN_RESTATES},
        {"type", .is = "response.*", .signs = ITEM_EVENT},
        {"output_index", .signs = PM_SIGN_ITEM}),

    [PM_SHAPE_EVENT] = ROWS(
        {"type", .slot = PM_SLOT_TYPE},
        {"index", .slot = PM_SLOT_INDEX},
        {"output_index", .slot = PM_SLOT_INDEX},
        {"item_id", .slot = PM_SLOT_ID},
        {"request_id", .slot = PM_SLOT_REQUEST_ID},
        {"message", MESSAGE},
        {"item", MESSAGE, .type = "*.done"},
        {"content_block", ANSWER, PART, .label = "content"},
        {"delta", ANSWER, PART, .type = "content_block_delta", .label = "content"},
        {"delta", ANSWER, .type = "*.output_text.delta"},
        {"delta", REASONING, .type = "*summary_text.delta", .label = "summary"},
        {"delta", REASONING, .type = "response.reasoning*", .label = "reasoning"},
        {"delta", ASIDE, .type = "*.refusal.delta", .label = "refusal"},
        {"delta", ASIDE, .type = "*transcript.delta", .label = "audio"},
        {"delta", ARGUMENTS, .type = "*_arguments.delta", .label = "arguments"},
        {"delta", ARGUMENTS, .type = "*_input.delta", .label = "input"},
        {"delta", ARGUMENTS, .type = "*_code.delta", .label = "code"},
        {"delta", ARGUMENTS, .type = "*_command.delta", .label = "action"},
        {"delta", IGNORED, .type = "*_output_content.delta"},
        {"delta", IGNORED, .type = "*.audio.delta"},
        {"delta", IGNORED, .type = "message_delta"},
        {"delta", .writing = PM_WRITING_UNKNOWN},
        {"text", ANSWER, .type = "*.output_text.done"}),

    [PM_SHAPE_MESSAGE] = ROWS(
        {"role", .slot = PM_SLOT_ROLE},
        {"from", .slot = PM_SLOT_FROM},
        {"content", REASONING, PARTS, .type = "reasoning", .label = "reasoning"},
        {"content", ANSWER, PARTS, MESSAGE},
        {"message", ANSWER, MESSAGE, .signs = PM_SIGN_WHOLE | PM_SIGN_CHOICE},
        {"message.content", ANSWER, PARTS, .signs = PM_SIGN_WHOLE | PM_SIGN_CHOICE},
        {"delta", ANSWER, MESSAGE, .signs = PM_SIGN_CHUNK | PM_SIGN_DELTA | PM_SIGN_CHOICE},
        {"value", ANSWER, PARTS},
        {"parts", ANSWER, PARTS},
        {"text", ANSWER, PARTS},
        {"incomplete_content", ANSWER, PARTS},
        {"index", .slot = PM_SLOT_INDEX, .signs = PM_SIGN_CHOICE},
        {"finish_reason", .is = "null", .signs = PM_SIGN_CHUNK},
        {"finish_reason", .is = "", .signs = PM_SIGN_CHUNK},
        {"finish_reason", .signs = PM_SIGN_ENDS | PM_SIGN_CHOICE},
        {"finishReason", .is = "FINISH_REASON_UNSPECIFIED", .signs = PM_SIGN_CHUNK},
        {"finishReason", .signs = PM_SIGN_ENDS | PM_SIGN_CHOICE},
        {"type", .slot = PM_SLOT_TYPE},
        {"id", .slot = PM_SLOT_ID},
        {"speaker", .slot = PM_SLOT_AUTHOR},
        {"sender", .slot = PM_SLOT_AUTHOR},
        {"author", .slot = PM_SLOT_AUTHOR},
        {"label", .signs = PM_SIGN_OPTION},

        {"reasoning", REASONING, PARTS, PART},
        {"reasoning_content", REASONING, PARTS},
        {"reasoning_details", REASONING, PARTS},
        {"reasoning_text", REASONING},
        {"thinking", REASONING, PARTS},
        {"thinking_blocks", REASONING, PARTS},
        {"tool_plan", REASONING},
        {"provider_specific_fields", .object = PM_SHAPE_EXTRAS},
        {"summary", REASONING, PARTS, .type = "reasoning"},
        {"refusal", ASIDE},
        {"audio", ASIDE, PART},
        {"tool_calls", ARGUMENTS, CALLS},
        {"function_call", ARGUMENTS, CALL},
        {"arguments", ARGUMENTS},
        {"input", ARGUMENTS, .type = "*_call"},
        {"code", ARGUMENTS},
        {"action", ARGUMENTS, .type = "*_call"},
        {"actions", ARGUMENTS, .type = "*_call"},
        {"operation", ARGUMENTS, .type = "*_call"},
        {"queries", ARGUMENTS, .type = "*_call"},
        {"revised_prompt", ARGUMENTS},

        /* Prose that the model did not write, or that repeats what it wrote. */
        {"output", IGNORED, .type = "*_call"},
        {"outputs", IGNORED, .type = "*_call"},
        {"result", IGNORED, .type = "*_call"},
        {"results", IGNORED, .type = "*_call"},
        {"pending_safety_checks", IGNORED},
        {"error", IGNORED},
        {"tools", IGNORED},
        {"usage", IGNORED},
        {"input_transformations", IGNORED},
        {"prompt", IGNORED},
        {"logprobs", IGNORED},
        {"prompt_logprobs", IGNORED},
        {"logprobsResult", IGNORED},
        {"annotations", IGNORED},
        {"citations", IGNORED},
        {"citationMetadata", IGNORED},
        {"groundingMetadata", IGNORED},
        {"finishMessage", IGNORED},
        {"logprobs_result", IGNORED},
        {"citation_metadata", IGNORED},
        {"grounding_metadata", IGNORED},
        {"finish_message", IGNORED},
        {"stop_details", IGNORED},
        {"content_filter_results", IGNORED},
        {"parsed", IGNORED},
        {"metadata", IGNORED}),

    [PM_SHAPE_PART] = ROWS(
        {"type", .slot = PM_SLOT_TYPE},
        {"thought", .is = "true", .signs = PM_SIGN_THOUGHT},
        {"text", REASONING, .beside = PM_SIGN_THOUGHT, .label = "thought"},
        {"text", REASONING, .type = "reasoning", .label = "reasoning"},
        {"text", REASONING, .type = "thinking", .label = "thinking"},
        {"text", INHERITED},
        {"transcript", INHERITED},
        {"summary", INHERITED},
        {"thinking", REASONING, PARTS},
        {"content", REASONING, .type = "compaction*", .label = "compaction"},
        {"refusal", ASIDE},
        {"input", ARGUMENTS},
        {"partial_json", ARGUMENTS},
        {"functionCall", ARGUMENTS, CALL},
        {"function_call", ARGUMENTS, CALL},
        {"executableCode", ARGUMENTS, CALL},
        {"executable_code", ARGUMENTS, CALL},
        {"toolUse", ARGUMENTS, CALL},

        {"annotations", IGNORED},
        {"citations", IGNORED},
        {"citation", IGNORED},
        {"logprobs", IGNORED},
        {"parsed", IGNORED},
        {"parsed_output", IGNORED},
        {"signature", IGNORED},
        {"data", IGNORED},
        {"inlineData", IGNORED},
        {"tool_changes", IGNORED},
        {"functionResponse", IGNORED},
        {"codeExecutionResult", IGNORED},
        {"inline_data", IGNORED},
        {"function_response", IGNORED},
        {"code_execution_result", IGNORED}),

    [PM_SHAPE_CALL] = ROWS(
        {"index", .slot = PM_SLOT_INDEX},
        {"function", ARGUMENTS, CALL},
        {"custom", ARGUMENTS, CALL},
        {"arguments", ARGUMENTS},
        {"args", ARGUMENTS},
        {"input", ARGUMENTS},
        {"code", ARGUMENTS},
        {"parsed_arguments", IGNORED}),

    [PM_SHAPE_EXTRAS] = ROWS(
        {"reasoning", REASONING, .label = "provider_specific_fields.reasoning"},
        {"reasoning_content", REASONING, .label = "provider_specific_fields.reasoning_content"},
        {"reasoning_details", REASONING, PARTS, .label = "provider_specific_fields.reasoning_details"},
        {"thinking_blocks", REASONING, PARTS, .label = "provider_specific_fields.thinking_blocks"},
        {"refusal", ASIDE, .label = "provider_specific_fields.refusal"},
        {"citation", IGNORED},
        {"citations", IGNORED},
        {"web_search_results", IGNORED},
        {"tool_results", IGNORED}),
};

static const char *const model_roles[] = {
    "assistant", "gpt", "model", "chatgpt", "bard", "bing", "claude", "gemini", "ai", "bot",
    "chatbot", "function_call", "tool_call", NULL};
static const char *const other_roles[] = {
    "user", "system", "human", "tool", "developer", "function", "observation", "prompter",
    "ipython", "tool_response", "function_response", NULL};

static const char *const model_types[] = {"ai", "reasoning", "*_call", "*_request", NULL};
static const char *const other_types[] = {
    "human", "system", "tool", "*_output", "*_result", "*_response", "*_tools", "*_listing",
    "*_update", "*_reminder", "*_reference", NULL};
// clang-format on

bool pm_shape_pattern_matches(const char *pattern, pm_slice value)
{
    if (pm_json_is(value, '"'))
        value = pm_slice_part(value, 1, value.size - 1);
    if (!value.data)
        return false;
    size_t at = 0;
    while (at < value.size && pattern[at] && pattern[at] != '*' && pattern[at] == value.data[at])
        at++;
    if (pattern[at] != '*')
        return at == value.size && !pattern[at];
    const pm_slice tail = pm_slice_of(pattern + at + 1);
    return value.size - at >= tail.size &&
           pm_slice_equal(pm_slice_after(value, value.size - tail.size), tail);
}

/* An index of the table by name, which is filled before main and never changes. */
enum { INDEX_SIZE = 256 };
static const pm_shape_row *row_index[PM_SHAPE_COUNT][INDEX_SIZE];

/* The place of a name's first row, or the empty one where it would be. */
static const pm_shape_row **index_place(pm_shape shape, pm_slice name)
{
    const uint8_t *c = pm_bytes(name);
    for (size_t at = c[0] * 7u + c[name.size - 1] * 29u + name.size * 67;; at++) {
        const pm_shape_row **place = &row_index[shape][at % INDEX_SIZE];
        if (!*place || (!(*place)->name[name.size] && !memcmp((*place)->name, c, name.size)))
            return place;
    }
}

__attribute__((constructor)) static void fill_index(void)
{
    for (pm_shape shape = PM_SHAPE_RECORD; shape < PM_SHAPE_COUNT; shape++) {
        for (const pm_shape_row *row = pm_shapes[shape]; row->name[0]; row++) {
            const pm_shape_row **place = index_place(shape, pm_slice_of(row->name));
            *place = *place ? *place : row;
        }
    }
}

const pm_shape_row *pm_shape_find(pm_shape shape, pm_slice key)
{
    const pm_slice name = pm_slice_part(key, 1, key.size - 1);
    return name.size > 0 && name.size < PM_SHAPE_NAME_SIZE ? *index_place(shape, name) : NULL;
}

pm_speaker pm_speaker_of_role(pm_slice role)
{
    if (pm_json_is(role, '{'))
        role = pm_json_get(role, "role");
    if (!pm_json_is(role, '"'))
        return PM_SPEAKER_UNKNOWN;
    role = pm_slice_part(role, 1, role.size - 1);
    const int initial = role.data[0] | ('a' - 'A');
    for (const char *const *name = model_roles; *name; name++)
        if (**name == initial && pm_slice_is_any_case(role, *name))
            return PM_SPEAKER_MODEL;
    for (const char *const *name = other_roles; *name; name++)
        if (**name == initial && pm_slice_is_any_case(role, *name))
            return PM_SPEAKER_OTHER;
    return PM_SPEAKER_UNKNOWN;
}

pm_speaker pm_speaker_of_type(pm_slice type)
{
    for (const char *const *pattern = model_types; type.data && *pattern; pattern++)
        if (pm_shape_pattern_matches(*pattern, type))
            return PM_SPEAKER_MODEL;
    for (const char *const *pattern = other_types; type.data && *pattern; pattern++)
        if (pm_shape_pattern_matches(*pattern, type))
            return PM_SPEAKER_OTHER;
    return PM_SPEAKER_UNKNOWN;
}
