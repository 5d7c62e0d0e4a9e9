#include "cli/submit/pipeline.h"

#include <string.h>

#include "base/text.h"
#include "base/uuid_text.h"
#include "cli/connection/remote.h"
#include "cli/submit/dry_run.h"
#include "cli/terminal/terminal.h"
#include "job/batch_names.h"

static bool check_flags(const struct cli *cli, const struct job_file *file, struct error *err) {
    if (cli->arguments.command.count)
        return fail_usage(err,
                          "%s is a pipeline, whose steps have their own commands. Leave out what "
                          "follows the two dashes.",
                          file->name);
    return !cli->options.job.after.count ||
           fail_usage(err,
                      "%s is a pipeline, and --after would replace each step's own `after`. Put "
                      "the job's id under `after` in the steps that must wait for it.",
                      file->name);
}

static bool build_step(struct cli *cli, const struct job_file *file, const struct step *step,
                       struct job_request *request, struct error *err) {
    OWNED(drop_memory) char *subject = step_locate(file, step, "");
    set_warning_subject(subject);
    bool built = job_request_build(cli, request, err);
    set_warning_subject(NULL);
    return built || (err->kind != ERROR_UNAVAILABLE && err->kind != ERROR_UNAUTHORIZED &&
                     fail_in_step(file, step, err));
}

/* --name is the pipeline's. A schedule's only job may go without one, and gets the schedule's. */
static void name_step(const struct pipeline *pipeline, const struct step *step, json_t *spec) {
    if (!pipeline->is_scheduled || pipeline->steps.count > 1)
        json_object_set_new(spec, "name", json_string(step->name));
}

bool pipeline_build(struct cli *cli, struct pipeline *pipeline, struct error *err) {
    const struct steps *steps = &pipeline->steps;
    if (!check_flags(cli, pipeline->file, err) ||
        !steps_read(cli, pipeline->file, &pipeline->steps, err))
        return false;
    pipeline->requests = xcalloc(steps->count, sizeof *pipeline->requests);
    OWNED(drop_json) json_t *names = json_object();
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        struct job_request *request = &pipeline->requests[i];
        *request = (struct job_request){.entry = step->entry,
                                        .earlier_names = names,
                                        .own_names = steps->places,
                                        .is_scheduled = pipeline->is_scheduled,
                                        .uploads = &pipeline->uploads};
        if (!build_step(cli, pipeline->file, step, request, err))
            return false;
        name_step(pipeline, step, request->spec);
        /* Any id will do for the checks of later steps. The server gives the real one. */
        batch_names_add(names, step->name, uuid_text_random().text);
    }
    return check_packing_flags(cli, &pipeline->uploads, err);
}

bool pipeline_blame(const struct cli *cli, const struct pipeline *pipeline, struct error *err) {
    if (!text_starts_with(err->field, "jobs["))
        return false;
    size_t index = strtoul(err->field + strlen("jobs["), NULL, 10);
    if (index >= pipeline->steps.count)
        return false;
    /* That index is the batch's, and would mislead whoever counts in the file. */
    OWNED(drop_memory) char *entry = xasprintf("jobs[%zu]", index);
    struct error cause = *err;
    const char *field = cause.field + strlen(entry), *message = cause.message;
    if (text_starts_with(message, entry))
        message += strlen(entry) + strspn(message + strlen(entry), ".: ");
    text_copy(err->field, sizeof err->field, field + (*field == '.'));
    text_copy(err->message, sizeof err->message, message);
    fail_naming_flag(cli, job_bindings, err);
    return fail_in_step(pipeline->file, &pipeline->steps.items[index], err);
}

static void name_packages(struct pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->steps.count; i++)
        job_request_name_packages(&pipeline->requests[i]);
}

static bool pack(struct cli *cli, struct pipeline *pipeline, struct error *err) {
    OWNED(drop_json) json_t *version = NULL;
    if (!remote_get(cli, &version, err, "/version"))
        return false;
    if (pipeline->steps.are_linked && !server_has_trees(version))
        return fail(err, ERROR_INVALID,
                    "This server is too old for steps that name each other. Upgrade it, or submit "
                    "them one by one, with --after.");
    if (!uploads_pack(cli, &pipeline->uploads, version, err))
        return false;
    for (size_t i = 0; i < pipeline->steps.count; i++)
        job_request_suit_server(&pipeline->requests[i], version);
    name_packages(pipeline);
    return true;
}

static bool ask_about(struct cli *cli, const struct pipeline *pipeline, json_t **reply,
                      struct error *err) {
    OWNED(drop_json) json_t *batch = json_pack("{s[]}", "jobs");
    for (size_t i = 0; i < pipeline->steps.count; i++)
        json_array_append_new(json_object_get(batch, "jobs"), dry_run_spec(&pipeline->requests[i]));
    return remote_call_path(cli, "POST", "/jobs/batch?dry_run=true", batch, reply, err) ||
           pipeline_blame(cli, pipeline, err);
}

bool pipeline_dry_run(struct cli *cli, struct pipeline *pipeline, json_t **reply,
                      struct error *err) {
    if (!pack(cli, pipeline, err) || !ask_about(cli, pipeline, reply, err))
        return false;
    for (size_t i = 0; i < pipeline->steps.count; i++)
        dry_run_restore_packages(&pipeline->requests[i],
                                 json_array_get(json_object_get(*reply, "jobs"), i));
    return true;
}

bool pipeline_upload(struct cli *cli, struct pipeline *pipeline, struct error *err) {
    /* A repeated submission must get its first answer, though the server might refuse it by now. */
    bool asks_first = pipeline->uploads.count && !pipeline->is_repeat;
    if (!pack(cli, pipeline, err) || (asks_first && !ask_about(cli, pipeline, NULL, err)) ||
        !uploads_send(cli, &pipeline->uploads, err))
        return false;
    name_packages(pipeline);
    return true;
}

json_t *pipeline_specs(const struct pipeline *pipeline) {
    json_t *specs = json_array();
    for (size_t i = 0; i < pipeline->steps.count; i++)
        json_array_append(specs, pipeline->requests[i].spec);
    return specs;
}

void pipeline_clear(struct pipeline *pipeline) {
    for (size_t i = 0; pipeline->requests && i < pipeline->steps.count; i++)
        job_request_clear(&pipeline->requests[i]);
    free(pipeline->requests);
    uploads_clear(&pipeline->uploads);
    steps_clear(&pipeline->steps);
}
