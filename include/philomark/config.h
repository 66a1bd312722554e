/* The config: the keys and settings that marking and detection must agree on. */
#ifndef PHILOMARK_CONFIG_H
#define PHILOMARK_CONFIG_H

#include <philomark/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * A ring of one or more profiles, with their keys loaded. It never changes, so threads may share
 * it. Making one reads key files, variables and SynthID's table, but neither tokenizers nor
 * exclusions.
 */
typedef struct pm_config pm_config;

/**
 * Reads a YAML or JSON file. Paths in it are relative to its folder.
 *
 * @return PM_OK; PM_ERR_IO; PM_ERR_CONFIG or PM_ERR_LIMIT, with the line; PM_ERR_KEY for a key
 *         that is missing, unreadable or malformed. On failure `*config` is NULL.
 */
PM_API pm_status pm_config_load(const char *path, pm_config **config, pm_error *error);

/** As pm_config_load, from memory. Paths are relative to `folder`; NULL is the current one. */
PM_API pm_status pm_config_parse(const char *yaml, size_t length, const char *folder,
                                 pm_config **config, pm_error *error);

/** One top-level setting, given by a program. An array element: it will never grow. */
typedef struct pm_override {
    const char *name;
    /**
     * Text (a path, a name, a choice) as it is, with no quoting. Anything else as YAML or JSON:
     * `4`, `false`, `[1, 2]`, `{"top_p": 0.9}`. NULL stands for null.
     */
    const char *value;
} pm_override;

/**
 * As pm_config_load, with `overrides` laid over the file's top level. A key source replaces the
 * file's, `sampling` is merged, and what a profile sets for itself stays. Paths in overrides are
 * relative to the current folder.
 *
 * @param path  NULL for no file: the overrides are then the whole config.
 */
PM_API pm_status pm_config_create(const char *path, const pm_override *overrides,
                                  size_t n_overrides, pm_config **config, pm_error *error);

/** Accepts NULL. The keys are wiped as soon as no detector or calibrator uses them. */
PM_API void pm_config_destroy(pm_config *config);

/** Calls `warn` once for each setting that is allowed but unwise. */
PM_API void pm_config_warnings(const pm_config *config, pm_warning_fn warn, void *user);

/** What holds for the whole ring. */
typedef struct pm_config_info {
    size_t struct_size;
    size_t n_profiles; /**< At least 1. */
    size_t active;     /**< The profile that embeds. */
    size_t min_scored_tokens;
    double p_value_threshold;
    int32_t repair_text;
    int32_t reserved;
} pm_config_info;
#define PM_CONFIG_INFO_INIT PM_SIZED_INIT(pm_config_info)

PM_API pm_status pm_config_get_info(const pm_config *config, pm_config_info *info, pm_error *error);

/** One profile. The strings live as long as the config; pm_config_describe gives the rest. */
typedef struct pm_profile_info {
    size_t struct_size;
    const char *name;
    const char *algorithm;  /**< Such as "gumbel" or "synthid_table". */
    const char *key_source; /**< The setting that gave the key, such as "key" or "secret_file". */
    const char *tokenizer;  /**< The absolute path of a file or a model folder, or NULL. */
    const char *exclusions; /**< An absolute path, or NULL. */
    size_t context_width;
    const char *key_path;  /**< The absolute path of the key's or the secret's file, or NULL. */
    int32_t has_short_key; /**< At most 48 bits take effect, so trying them all would find it. */
    int32_t reserved;
    const char *key_b_path;     /**< As key_path, for SGLang's second key. */
    const char *sampling_table; /**< "cpu", "cuda" or an absolute path; NULL without a table. */
} pm_profile_info;
#define PM_PROFILE_INFO_INIT PM_SIZED_INIT(pm_profile_info)

PM_API pm_status pm_config_get_profile(const pm_config *config, size_t index, pm_profile_info *info,
                                       pm_error *error);

/**
 * Writes every resolved setting, and no key, as one line of JSON:
 * `{"p_value_threshold": ..., "min_scored_tokens": ..., "active": NAME, "profiles": [{...}]}`.
 *
 * Paths are absolute, and keys appear as the file or variable that holds them, so another process
 * can hand the text to pm_config_parse and get an equal config. The exception is a key that the
 * config itself holds: it shows as `"key": "(hidden)"`, which does not parse. `opening_nats`
 * appears only where it is set.
 *
 * @param json  Release it with pm_string_destroy.
 */
PM_API pm_status pm_config_describe(const pm_config *config, char **json, pm_error *error);

/**
 * Writes the active profile as vLLM's `--watermark-config` JSON. Alone in this library, the
 * result HOLDS THE KEY. Release it with pm_string_destroy.
 *
 * @return PM_ERR_CONFIG if vLLM lacks that profile's `algorithm` or `prf`.
 */
PM_API pm_status pm_config_export_vllm(const pm_config *config, char **json, pm_error *error);

/** Wipes and frees a string that this library returned. Accepts NULL. */
PM_API void pm_string_destroy(char *string);

#define PM_FINGERPRINT_SIZE 33

/**
 * Writes 32 hex digits that change with anything that can change a detection result: keys,
 * settings, and the contents (not the paths) of the tokenizer and exclusions files. A file that
 * cannot be read counts as absent. The hash is slow on purpose, to make guessing keys costly.
 */
PM_API pm_status pm_config_fingerprint(const pm_config *config,
                                       char fingerprint[PM_FINGERPRINT_SIZE], pm_error *error);

/**
 * Writes a fresh 256-bit secret, as hex, to a new file of mode 0600.
 *
 * @return PM_OK, or PM_ERR_IO, also if `path` exists: nothing is ever overwritten.
 */
PM_API pm_status pm_secret_generate(const char *path, pm_error *error);

#ifdef __cplusplus
}
#endif

#endif
