/*
 * libphilomark_text: a tokenizer that reads a model's own files, repair of copied text, and
 * detection on text.
 *
 * Text is UTF-8 with an explicit size; it may hold NUL bytes. Every _destroy accepts NULL.
 */
#ifndef PHILOMARK_TEXT_H
#define PHILOMARK_TEXT_H

#include <philomark/detect.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A vocabulary and its rules. It never changes once loaded, so threads may share it. */
typedef struct pm_tokenizer pm_tokenizer;

/**
 * Loads a tokenizer. `path` names a tokenizer.json, a tekken.json, a tiktoken file, a model folder
 * that holds one of these, or a GGUF file, of which only the metadata is read. The contents tell
 * the format, and the name does not. A tiktoken file takes its pattern from the files beside it.
 *
 * @return PM_OK; PM_ERR_IO; PM_ERR_FORMAT for a damaged or foreign file; PM_ERR_UNSUPPORTED for a
 *         component that cannot be reproduced exactly; PM_ERR_LIMIT past 256 MiB of JSON or
 *         metadata, or 2^24 tokens; PM_ERR_MEMORY.
 */
PM_API pm_status pm_tokenizer_load(const char *path, pm_tokenizer **tokenizer, pm_error *error);

/**
 * As pm_tokenizer_load, from the contents of the file. A GGUF file may end after its metadata.
 * A tiktoken file is refused, since it lacks its pattern. `json` is borrowed for this call.
 */
PM_API pm_status pm_tokenizer_parse(const char *json, size_t size, pm_tokenizer **tokenizer,
                                    pm_error *error);

PM_API void pm_tokenizer_destroy(pm_tokenizer *tokenizer);

/** One more than the largest id, added tokens included. */
PM_API int32_t pm_tokenizer_vocab_size(const pm_tokenizer *tokenizer);

#define PM_TOKENIZER_FINGERPRINT_SIZE 32

/**
 * PM_TOKENIZER_FINGERPRINT_SIZE bytes, owned by the tokenizer: a SHA-256 digest of its tokens,
 * merges and rules. It does not depend on the file's layout. Equal digests mean equal ids.
 */
PM_API const uint8_t *pm_tokenizer_fingerprint(const pm_tokenizer *tokenizer);

/**
 * Turns ids back into bytes, added tokens included. The bytes are not terminated, and are valid
 * UTF-8 only if the ids hold whole characters.
 *
 * @param text  Receives the first `capacity` bytes; may be NULL if `capacity` is 0.
 * @param size  Receives the full size. If that exceeds `capacity`, call again with more room.
 * @return PM_OK; PM_ERR_TOKEN for an id outside the vocabulary.
 */
PM_API pm_status pm_tokenizer_decode(const pm_tokenizer *tokenizer, const int32_t *tokens,
                                     size_t n_tokens, char *text, size_t capacity, size_t *size,
                                     pm_error *error);

/** The buffers and the word cache that encoding needs. It serves one thread at a time. */
typedef struct pm_encoder pm_encoder;

/** `tokenizer` must outlive the encoder. */
PM_API pm_status pm_encoder_create(const pm_tokenizer *tokenizer, pm_encoder **encoder,
                                   pm_error *error);

PM_API void pm_encoder_destroy(pm_encoder *encoder);

/** Bytes `start` up to, but not including, `end`. */
typedef struct pm_byte_range {
    size_t start;
    size_t end;
} pm_byte_range;

/**
 * Encodes text to the ids that the `tokenizers` package gives with add_special_tokens=False.
 *
 * @param tokens   Receives the ids, which the encoder owns until its next call.
 * @param offsets  NULL, or receives likewise the bytes of `text` that each token came from. They
 *                 are widened to whole characters, so neighbours may overlap. Asking is slower.
 * @return PM_OK; PM_ERR_FORMAT if the text is not UTF-8; PM_ERR_LIMIT; PM_ERR_MEMORY.
 */
PM_API pm_status pm_encoder_encode(pm_encoder *encoder, const char *text, size_t size,
                                   const int32_t **tokens, size_t *n_tokens,
                                   const pm_byte_range **offsets, pm_error *error);

/**
 * Undoes what copying does to a text: invisible characters, odd spaces, typographic quotes, doubled
 * spaces, CRLF, hard wraps, reply marks and look-alike letters. It knows no key. A
 * pm_text_detector does this by itself under `repair_text`. It serves one thread at a time.
 */
typedef struct pm_repairer pm_repairer;

PM_API pm_status pm_repairer_create(pm_repairer **repairer, pm_error *error);

PM_API void pm_repairer_destroy(pm_repairer *repairer);

/**
 * Repairs one text, which must not be this repairer's own last result.
 *
 * @param repaired  Receives `text` itself if it needs no repair, or else bytes that the repairer
 *                  owns until its next call. They are not terminated.
 * @return PM_OK; PM_ERR_FORMAT if the text is not UTF-8; PM_ERR_MEMORY.
 */
PM_API pm_status pm_repairer_repair(pm_repairer *repairer, const char *text, size_t size,
                                    const char **repaired, size_t *repaired_size, pm_error *error);

/**
 * Turns ranges of the repaired text into the bytes of `text` that they came from.
 *
 * @return As pm_repairer_repair; PM_ERR_ARGUMENT for a range outside the repaired text.
 */
PM_API pm_status pm_repairer_trace(pm_repairer *repairer, const char *text, size_t size,
                                   pm_byte_range *ranges, size_t n_ranges, pm_error *error);

/** A pm_detector that takes text as well as ids. It serves one thread at a time. */
typedef struct pm_text_detector pm_text_detector;

/**
 * As pm_detector_create, and loads each tokenizer that the profiles name, once. A config without
 * one still serves for ids.
 *
 * @return As pm_detector_create and pm_tokenizer_load.
 */
PM_API pm_status pm_text_detector_create(const pm_config *config, pm_text_detector **detector,
                                         pm_error *error);

/** As pm_detector_clone: cheap, for another thread. The tokenizers are shared. */
PM_API pm_status pm_text_detector_clone(const pm_text_detector *detector, pm_text_detector **clone,
                                        pm_error *error);

PM_API void pm_text_detector_destroy(pm_text_detector *detector);

/** One answer, as text or as ids. Everything in it is borrowed for one call. */
typedef struct pm_text_input {
    size_t struct_size;
    const char *text; /**< NULL to score `tokens` instead. */
    size_t size;
    const int32_t *tokens;
    size_t n_tokens;
    const double *weights; /**< NULL, or one for each token, as in pm_sequence. */
    size_t n_weights;
} pm_text_input;
#define PM_TEXT_INPUT_INIT PM_SIZED_INIT(pm_text_input)

/**
 * As pm_detector_examine. Text is encoded once for each distinct tokenizer of the ring. Under
 * `repair_text`, a text that repair changes is scored as by pm_detector_examine_both, unless it
 * has weights, which fit only the text as given.
 *
 * @param span_bytes  NULL, or receives the bytes of the text as given that each of `score->spans`
 *                    covers, valid until the next call. It receives NULL for ids, and with no
 *                    spans.
 * @return As pm_detector_examine and pm_encoder_encode; PM_ERR_CONFIG for text when a profile has
 *         no tokenizer; PM_ERR_ARGUMENT if the weights are not as many as the tokens, or come
 *         with text for a ring of several tokenizers.
 */
PM_API pm_status pm_text_detector_examine(pm_text_detector *detector, const pm_text_input *input,
                                          uint32_t flags, pm_score *score,
                                          const pm_byte_range **span_bytes, pm_error *error);

/**
 * As pm_group_set_examine, for a set that was made with pm_text_detector_base. The input is encoded
 * and repaired as by pm_text_detector_examine, and may have no weights.
 */
PM_API pm_status pm_group_set_examine_text(const pm_group_set *set, pm_text_detector *detector,
                                           const pm_text_input *input, pm_group_evidence *evidence,
                                           pm_error *error);

/**
 * pm_encoder_encode with one profile's tokenizer. The last score's spans stay valid.
 *
 * @return As pm_encoder_encode; PM_ERR_CONFIG if the profile has no tokenizer.
 */
PM_API pm_status pm_text_detector_encode(pm_text_detector *detector, size_t profile,
                                         const char *text, size_t size, const int32_t **tokens,
                                         size_t *n_tokens, const pm_byte_range **offsets,
                                         pm_error *error);

/** A profile's tokenizer, or NULL if it has none. It lives as long as `detector`. */
PM_API const pm_tokenizer *pm_text_detector_tokenizer(const pm_text_detector *detector,
                                                      size_t profile);

/** The pm_detector inside, for the other calls of detect.h. It belongs to `detector`. */
PM_API pm_detector *pm_text_detector_base(pm_text_detector *detector);

#ifdef __cplusplus
}
#endif

#endif
