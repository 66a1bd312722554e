/* The commands that make secrets: init and keygen. */
#include "cli/cli.h"
#include "commands.h"

#include "base/error.h"
#include "base/files.h"
#include "output/signing_key.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char config_start[] =
    "# Marking and detection both read this file. Paths are relative to it.\n"
    "\n"
    "# Whoever has the secret can detect the mark, and forge it. Keep it out of version\n"
    "# control, and keep a copy: without it, text that was marked cannot be detected.\n"
    "secret_file: philomark.secret\n"
    "\n"
    "# To detect the mark in text, name the model's tokenizer.json, the folder that\n"
    "# holds it, or its GGUF file. Token ids need none.\n"
    "# tokenizer: tokenizer.json\n"
    "\n"
    "# The mark. Text is detected only under the settings that it was marked with.\n";

/* For each value of --prf, the lines that come next. The first is the default. */
static const struct {
    const char *name, *lines;
} keyed_functions[] = {
    {"philox",
     "prf: philox        # the keyed function that vLLM has too; or blake2s-philox-v2\n"
     "algorithm: gumbel  # or dual_key_gumbel, which varies answers all along their length\n"},
    {"blake2s-philox-v2",
     "prf: blake2s-philox-v2  # a 256-bit key; vLLM's own watermark has only philox\n"
     "algorithm: gumbel  # this keyed function has no dual key\n"},
};

#define PRF_NAMES "philox (the default) or blake2s-philox-v2"

static const char config_end[] =
    "context_width: 4   # tokens that seed each draw, 1 to 64; fewer survive edits better\n"
    "deduplicate_contexts: single_turn  # a repeated context is drawn unmarked; or none, all\n"
    "\n"
    "# An answer starts unmarked, until its choices add up to this many nats. With 0, the\n"
    "# key decides how answers begin, and asking again gives the same answer.\n"
    "opening_nats: 5\n"
    "\n"
    "# Defaults for generation. Greedy decoding (temperature 0) cannot carry a mark.\n"
    "sampling:\n"
    "  temperature: 1.0\n"
    "  top_k: 0\n"
    "  top_p: 1.0\n"
    "  min_p: 0.0\n"
    "\n"
    "# Verdicts.\n"
    "p_value_threshold: 0.01  # the share of unmarked texts that chance alone will flag\n"
    "min_scored_tokens: 32    # below this, a text that is not flagged is too_short\n"
    "repair_text: true        # also score a text with the damage of copying undone\n"
    "# strip_token_ids: [50256]  # such as BOS, EOS and padding; removed from both ends\n"
    "# exclusions: philomark.exclusions  # boilerplate, learned by `philomark calibrate`\n"
    "\n"
    "# To rotate keys, make a secret with `philomark keygen` and list both. Detection\n"
    "# tries every profile, and marking uses the active one.\n"
    "# profiles:\n"
    "#   - {name: first, secret_file: philomark.secret}\n"
    "#   - {name: second, secret_file: second.secret}\n"
    "# active: second\n";

/* NULL for an unknown name. */
static const char *lines_for(const char *prf)
{
    for (size_t i = 0; i < PM_COUNT(keyed_functions); i++)
        if (strcmp(prf, keyed_functions[i].name) == 0)
            return keyed_functions[i].lines;
    return NULL;
}

/* As `mkdir -p` does for the folders that lead to the file at `path`. */
static pm_status make_folders(char *path, pm_error *error)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return PM_FAIL(error, PM_ERR_IO, "cannot make the folder %s: %s", path,
                           strerror(errno));
        *slash = '/';
    }
    return PM_OK;
}

/* Writes the whole file, or leaves none. */
static pm_status write_new_file(const char *path, pm_slice text, mode_t mode, const char *command,
                                pm_error *error)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (descriptor < 0 && errno == EEXIST)
        return PM_FAIL(error, PM_ERR_IO, "%s already exists, and %s never overwrites", path,
                       command);
    if (descriptor < 0)
        return pm_fail_io(error, errno, "create", path);

    int cause = pm_write_all(descriptor, text.data, text.size);
    if (!cause && fsync(descriptor) != 0)
        cause = errno;
    if (close(descriptor) != 0 && !cause)
        cause = errno;
    if (cause)
        unlink(path);
    return cause ? pm_fail_io(error, cause, "write to", path) : PM_OK;
}

/* Writes both files, or leaves neither. */
static pm_status write_project(const char *config, pm_slice text, const char *secret,
                               pm_error *error)
{
    PM_TRY(write_new_file(config, text, 0666, "init", error));
    const pm_status status = pm_secret_generate(secret, error);
    if (status != PM_OK)
        unlink(config);
    return status;
}

int pm_command_init(int argc, char **argv)
{
    const char *prf = keyed_functions[0].name;
    const pm_option options[] = {{"prf", 0, "NAME", "the keyed function: " PRF_NAMES, .text = &prf},
                                 {0}};
    const pm_usage usage = {
        .synopsis = "init [--prf NAME] [DIR]",
        .description =
            "Writes a commented philomark.yaml and a fresh philomark.secret (mode 0600)\n"
            "into DIR, or the current folder. Never overwrites.\n"
            "\n"
            "philox is the keyed function of vLLM's own watermark. blake2s-philox-v2 has a\n"
            "256-bit key and marks faster, but only philomark knows it.",
        .options = options,
        .max_operands = 1};
    const pm_operands operands = pm_cli_parse(&usage, argc, argv);
    const char *prf_lines = lines_for(prf);
    if (!prf_lines)
        return pm_cli_fail("--prf takes " PRF_NAMES);
    const char *folder = operands.count > 0 ? operands.items[0] : "";
    const char *slash = *folder && folder[strlen(folder) - 1] != '/' ? "/" : "";

    pm_buffer config = {0}, text = {0}, secret = {0};
    pm_buffer_printf(&config, "%s%sphilomark.yaml", folder, slash);
    pm_buffer_printf(&text, "%s%s%s", config_start, prf_lines, config_end);
    pm_buffer_printf(&secret, "%s%sphilomark.secret", folder, slash);
    pm_error error;
    pm_status status = config.failed || text.failed || secret.failed
                           ? pm_fail_memory(&error)
                           : make_folders(config.data, &error);
    if (status == PM_OK)
        status = write_project(config.data, pm_buffer_slice(&text), secret.data, &error);
    if (status == PM_OK) {
        pm_cli_note("wrote %s and %s", config.data, secret.data);
        pm_cli_note("keep the secret private and backed up; to score text, set `tokenizer`");
    }
    pm_buffer_free(&config);
    pm_buffer_free(&text);
    pm_buffer_free(&secret);
    return status == PM_OK ? PM_EXIT_OK : pm_cli_fail("%s", error.message);
}

/* Writes both halves, or leaves neither. */
static pm_status write_key_pair(const char *path, pm_slice private_pem, pm_slice public_pem,
                                pm_error *error)
{
    PM_TRY(write_new_file(path, private_pem, 0600, "keygen", error));
    char public_path[PATH_MAX + sizeof PM_PUBLIC_KEY_SUFFIX];
    snprintf(public_path, sizeof public_path, "%s" PM_PUBLIC_KEY_SUFFIX, path);
    const pm_status status = write_new_file(public_path, public_pem, 0666, "keygen", error);
    if (status != PM_OK)
        unlink(path);
    return status;
}

static pm_status generate_signing_key(const char *path, pm_error *error)
{
    pm_buffer private_pem = {0}, public_pem = {0};
    pm_status status = pm_signing_key_generate(&private_pem, &public_pem, error);
    if (status == PM_OK)
        status = write_key_pair(path, pm_buffer_slice(&private_pem), pm_buffer_slice(&public_pem),
                                error);
    pm_buffer_free(&private_pem);
    pm_buffer_free(&public_pem);
    return status;
}

int pm_command_keygen(int argc, char **argv)
{
    bool is_signing = false;
    const pm_option options[] = {{"signing", 0, NULL,
                                  "write a key that signs receipts, and FILE.pub to verify them",
                                  .flag = &is_signing},
                                 {0}};
    const pm_usage usage = {
        .synopsis = "keygen [--signing] FILE",
        .description =
            "Writes a fresh secret to FILE (mode 0600), for a new profile. Never overwrites.",
        .options = options,
        .min_operands = 1,
        .max_operands = 1};
    const char *path = pm_cli_parse(&usage, argc, argv).items[0];
    if (strcmp(path, "-") == 0)
        return pm_cli_fail("keygen needs a file, as a secret is never printed");
    pm_error error;
    if ((is_signing ? generate_signing_key : pm_secret_generate)(path, &error) != PM_OK)
        return pm_cli_fail("%s", error.message);
    if (is_signing)
        pm_cli_note("wrote %s, to keep for --sign, and %s" PM_PUBLIC_KEY_SUFFIX
                    ", to hand out for verify --key",
                    path, path);
    else
        pm_cli_note("wrote %s; name it as the secret_file of a profile", path);
    return PM_EXIT_OK;
}
