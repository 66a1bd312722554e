#include "output/output.h"

#include "base/error.h"
#include "base/files.h"
#include "cli/cli.h"
#include "input/batch.h"
#include "input/digest.h"
#include "output/overwrite.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DRAFT_SUFFIX ".resume.new"
#define KEPT_SUFFIX ".resume.old"

static const double seconds_between_checkpoints = 1;

static pm_status io_failure(const pm_output *output, const char *verb, pm_error *error)
{
    return pm_fail_io(error, errno, verb, output->name);
}

static pm_status refuse(const pm_output *output, const char *why, pm_error *error)
{
    return PM_FAIL(error, PM_ERR_STATE, "cannot resume %s: %s; to start over, leave out --resume",
                   output->name, why);
}

static uint64_t extend_crc(uint64_t crc, pm_slice bytes)
{
    return crc32_z((uLong)crc, (const Bytef *)bytes.data, bytes.size);
}

/* Digests the description, and frees it. False if memory ran out. */
static bool digest(pm_buffer *description, char hex[PM_FINGERPRINT_SIZE])
{
    char whole[PM_SHA256_HEX_SIZE];
    const bool done = !description->failed && pm_sha256(pm_buffer_slice(description), whole);
    if (done)
        snprintf(hex, PM_FINGERPRINT_SIZE, "%.*s", PM_FINGERPRINT_SIZE - 1, whole);
    pm_buffer_free(description);
    return done;
}

static pm_status identify_scan(const pm_output_request *request, const pm_corpus *corpus,
                               pm_checkpoint *checkpoint, pm_error *error)
{
    const pm_corpus_options *input = request->input;
    const char *const names[] = {input->format ? input->format->name : "auto", input->text_field,
                                 input->tokens_field, input->id_field,
                                 input->encoding ? input->encoding : ""};
    pm_buffer options = {0}, inputs = {0};
    for (size_t i = 0; i < PM_COUNT(names); i++)
        pm_buffer_append(&options, names[i], strlen(names[i]) + 1);
    pm_buffer_printf(&options, "%d %" PRIu64 " %" PRIu32, input->keep_crlf, input->max_record_bytes,
                     request->flags);
    pm_buffer_put(&options, request->signer);
    pm_corpus_describe(corpus, &inputs);
    const bool has_options = digest(&options, checkpoint->options);
    PM_TRY(pm_allocated(digest(&inputs, checkpoint->inputs) && has_options, error));
    checkpoint->version = PM_CHECKPOINT_VERSION;
    return pm_config_fingerprint(request->config, checkpoint->config, error);
}

static pm_status check_same_scan(const pm_output *output, const pm_checkpoint *saved,
                                 pm_error *error)
{
    const pm_checkpoint *now = &output->progress;
    if (strcmp(saved->config, now->config) != 0)
        return refuse(
            output,
            "the settings changed (the config, --repair, a key, the tokenizer or the exclusions)",
            error);
    if (strcmp(saved->options, now->options) != 0)
        return refuse(
            output,
            "the settings changed (--spans, --sign or its key, or an option for reading records)",
            error);
    if (strcmp(saved->inputs, now->inputs) != 0)
        return refuse(output, "the inputs changed (their names, sizes or times)", error);
    return PM_OK;
}

/* Leaves the file's position at the checkpoint. */
static pm_status check_same_output(const pm_output *output, const pm_checkpoint *saved,
                                   pm_error *error)
{
    char block[64 << 10];
    uint64_t crc = 0;
    for (uint64_t left = saved->output_bytes; left > 0;) {
        const ssize_t size =
            read(output->descriptor, block, left < sizeof block ? left : sizeof block);
        if (size < 0)
            return io_failure(output, "read", error);
        if (size == 0)
            break;
        crc = extend_crc(crc, (pm_slice){block, (size_t)size});
        left -= (size_t)size;
    }
    return crc == saved->output_crc ? PM_OK : refuse(output, "the file was changed", error);
}

/*
 * Reads up to the checkpoint. A file can change and keep its time, so the records are compared; but
 * only from the latest document on, as converting the others again would take as long as the scan.
 */
static pm_status skip_records(const pm_checkpoint *saved, pm_corpus *corpus, bool *are_same,
                              pm_error *error)
{
    pm_batch batch = {0};
    const pm_scan_place start = pm_corpus_can_rewind(corpus) ? saved->document : (pm_scan_place){0};
    pm_corpus_skip_inputs(corpus, start.inputs);
    uint64_t crc = start.input_crc, left = saved->records - start.records;
    pm_status status;
    do {
        status = pm_corpus_read(corpus, &batch, left, error);
        pm_corpus_announce(corpus, &batch);
        crc = extend_crc(crc, pm_buffer_slice(&batch.bytes));
        left -= batch.records.count;
    } while (batch.records.count > 0);
    pm_batch_free(&batch);
    *are_same = left == 0 && crc == saved->input_crc;
    return status;
}

/* Sends the results to the draft from now on. It gets the mode of the file that it will replace. */
static pm_status open_draft(pm_output *output, pm_error *error)
{
    struct stat old;
    const int draft =
        fstat(output->descriptor, &old) == 0
            ? open(output->draft_path.data, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)
            : -1;
    if (draft < 0)
        return pm_fail_io(error, errno, "write to", output->draft_path.data);
    (void)fchmod(draft, old.st_mode & 0777);
    output->old_results = output->descriptor;
    output->descriptor = draft;
    output->progress.is_rescan = true;
    return PM_OK;
}

static pm_status start_rescan(pm_output *output, pm_error *error)
{
    PM_TRY(open_draft(output, error));
    pm_cli_warn(
        "the checkpoint of %s is from an earlier release and cannot be checked, so the scan "
        "starts over; the old results stay until the new ones are whole",
        output->name);
    return PM_OK;
}

/*
 * Version 1 may fail its check of the records though they have not changed: an error's wording was
 * part of it, and some files were split in other ways. A pipe cannot be read twice to find out.
 */
static pm_status resume_reading(pm_output *output, const pm_checkpoint *saved, pm_corpus *corpus,
                                pm_error *error)
{
    const bool is_old = saved->version < PM_CHECKPOINT_VERSION;
    if (is_old && saved->counts.of[PM_VERDICT_ERROR] > 0 && !pm_corpus_can_rewind(corpus))
        return start_rescan(output, error);
    bool are_same = false;
    PM_TRY(skip_records(saved, corpus, &are_same, error));
    if (are_same) {
        output->progress = *saved;
        output->progress.version = PM_CHECKPOINT_VERSION;
        return PM_OK;
    }
    if (!is_old)
        return refuse(output, "the inputs changed (their contents)", error);
    if (!pm_corpus_can_rewind(corpus))
        return refuse(output,
                      "the inputs changed, or the earlier release that began the scan split them "
                      "into other records",
                      error);
    pm_corpus_rewind(corpus);
    return start_rescan(output, error);
}

static uint64_t file_size(int descriptor)
{
    struct stat file;
    return fstat(descriptor, &file) == 0 ? (uint64_t)file.st_size : UINT64_MAX;
}

/* Moves `progress` up to the saved checkpoint, if there is one to go by. */
static pm_status resume(pm_output *output, pm_corpus *corpus, pm_error *error)
{
    pm_checkpoint saved;
    pm_error why;
    const pm_status status = pm_checkpoint_load(&saved, output->state_path.data, &why);
    if (status == PM_ERR_STATE && file_size(output->descriptor) == 0)
        return PM_OK;
    if (status != PM_OK)
        return refuse(output, why.message, error);
    PM_TRY(check_same_scan(output, &saved, error));
    if (saved.is_rescan)
        PM_TRY(open_draft(output, error));
    if (file_size(output->descriptor) < saved.output_bytes) {
        pm_cli_warn("%s was cut short since the scan, which therefore starts over",
                    saved.is_rescan ? output->draft_path.data : output->name);
        return PM_OK;
    }
    PM_TRY(check_same_output(output, &saved, error));
    return resume_reading(output, &saved, corpus, error);
}

static pm_status save_checkpoint(pm_output *output, pm_error *error)
{
    if (fsync(output->descriptor) != 0 && errno != EINVAL)
        return io_failure(output, "write to", error);
    PM_TRY(pm_checkpoint_save(&output->progress, output->state_path.data, error));
    output->saved_at = pm_cli_seconds();
    return PM_OK;
}

/* The checkpoint is written before the file is cut to it, so a kill between them does no harm. */
static pm_status start_checkpoints(pm_output *output, const pm_output_request *request, bool is_new,
                                   pm_corpus *corpus, pm_error *error)
{
    char target[PATH_MAX]; /* The draft lies beside the file itself, not beside a link to it. */
    if (flock(output->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return PM_FAIL(error, PM_ERR_STATE, "another scan is writing to %s", output->name);
    pm_buffer_printf(&output->draft_path, "%s" DRAFT_SUFFIX,
                     realpath(request->path, target) ? target : request->path);
    PM_TRY(pm_allocated(!output->draft_path.failed, error));
    PM_TRY(identify_scan(request, corpus, &output->progress, error));
    if (request->resume && !(is_new && file_size(output->descriptor) == 0))
        PM_TRY(resume(output, corpus, error));
    if (!output->progress.is_rescan)
        unlink(output->draft_path.data);

    pm_error why;
    if (request->of_groups) {
        unlink(output->state_path.data);
        pm_buffer_clear(&output->state_path);
    } else if (pm_checkpoint_save(&output->progress, output->state_path.data, &why) != PM_OK) {
        pm_cli_warn("this scan cannot be resumed: %s", why.message);
        pm_buffer_clear(&output->state_path);
    }
    if (ftruncate(output->descriptor, (off_t)output->progress.output_bytes) != 0)
        return io_failure(output, "write to", error);
    return PM_OK;
}

pm_status pm_output_open(pm_output *output, const pm_output_request *request, pm_corpus *corpus,
                         pm_error *error)
{
    *output = (pm_output){.name = "standard output", .descriptor = STDOUT_FILENO};
    struct stat file;
    const bool is_standard =
        strcmp(request->path, "-") == 0 || strcmp(request->path, "/dev/stdout") == 0;
    const bool is_new = stat(request->path, &file) != 0;
    const bool is_regular = !is_standard && (is_new || S_ISREG(file.st_mode));
    if (request->resume && !is_regular)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "--resume needs -o with a regular file");
    if (is_standard)
        return PM_OK;

    pm_buffer_printf(&output->state_path, "%s.resume", request->path);
    PM_TRY(pm_allocated(!output->state_path.failed, error));
    PM_TRY(pm_check_results_path(request->path, error));
    if (is_new) /* Beside earlier results, it is ours even if it is damaged. */
        PM_TRY(pm_check_checkpoint_path(output->state_path.data, error));
    if (!is_regular)
        pm_buffer_clear(&output->state_path);

    output->name = request->path;
    output->descriptor =
        open(request->path, (request->resume ? O_RDWR : O_WRONLY) | O_CREAT | O_CLOEXEC, 0666);
    if (output->descriptor < 0)
        return io_failure(output, "write to", error);
    output->is_ours = true;
    return is_regular ? start_checkpoints(output, request, is_new, corpus, error) : PM_OK;
}

pm_status pm_output_write(pm_output *output, const pm_batch *batch, pm_slice results,
                          const pm_verdict_counts *counts, pm_error *error)
{
    pm_checkpoint *progress = &output->progress;
    PM_TRY(pm_cli_write(output->descriptor, results, output->name, error));
    for (size_t i = 0; i < PM_VERDICT_KINDS; i++)
        progress->counts.of[i] += counts->of[i];
    if (output->state_path.size == 0)
        return PM_OK;

    if (batch->document > 0)
        progress->document =
            (pm_scan_place){batch->document, progress->records, progress->input_crc};
    progress->records += batch->records.count;
    progress->input_crc = extend_crc(progress->input_crc, pm_buffer_slice(&batch->bytes));
    progress->output_bytes += results.size;
    progress->output_crc = extend_crc(progress->output_crc, results);
    const bool is_due = pm_cli_seconds() - output->saved_at >= seconds_between_checkpoints;
    return is_due ? save_checkpoint(output, error) : PM_OK;
}

/* Shorter results may mean a cut pipe or a file that is now refused, so the old ones are kept. */
static pm_status replace_old_results(pm_output *output, pm_error *error)
{
    char target[PATH_MAX], kept[PATH_MAX + sizeof KEPT_SUFFIX];
    snprintf(target, sizeof target, "%.*s", (int)(output->draft_path.size - strlen(DRAFT_SUFFIX)),
             output->draft_path.data);
    snprintf(kept, sizeof kept, "%s" KEPT_SUFFIX, target);
    const bool is_shorter = output->progress.output_bytes < file_size(output->old_results);
    if (fsync(output->descriptor) != 0 || (is_shorter && rename(target, kept) != 0) ||
        rename(output->draft_path.data, target) != 0)
        return io_failure(output, "replace", error);
    if (is_shorter)
        pm_cli_warn("the new results are shorter than the old, which are kept as %s", kept);
    close(output->old_results);
    output->progress.is_rescan = false;
    return PM_OK;
}

pm_status pm_output_finish(pm_output *output, pm_error *error)
{
    if (output->progress.is_rescan)
        PM_TRY(replace_old_results(output, error));
    if (output->state_path.size > 0)
        PM_TRY(save_checkpoint(output, error));
    const bool is_ours = output->is_ours;
    output->is_ours = false;
    return is_ours && close(output->descriptor) != 0 ? io_failure(output, "write to", error)
                                                     : PM_OK;
}

void pm_output_release(pm_output *output)
{
    if (output->is_ours)
        close(output->descriptor);
    if (output->progress.is_rescan)
        close(output->old_results);
    pm_buffer_free(&output->state_path);
    pm_buffer_free(&output->draft_path);
}
