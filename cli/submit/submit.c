/* `jobsubmit run` and `submit`. */
#include "cli/submit/submit.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/connection/remote.h"
#include "cli/follow/follow.h"
#include "cli/follow/watch.h"
#include "cli/show/describe.h"
#include "cli/submit/dry_run.h"
#include "cli/submit/submit_pipeline.h"

static bool pack_all(struct cli *cli, struct job_request *request, struct error *err) {
    OWNED(drop_json) json_t *version = NULL;
    if ((request->uploads->count && !remote_get(cli, &version, err, "/version")) ||
        !uploads_pack(cli, request->uploads, version, err))
        return false;
    job_request_suit_server(request, version);
    job_request_name_packages(request);
    return true;
}

static bool ask_about(struct cli *cli, const char *path, const struct job_request *request,
                      json_t **job, struct error *err) {
    OWNED(drop_json) json_t *spec = dry_run_spec(request);
    OWNED(drop_memory)
    char *asked = xasprintf("%s%cdry_run=true", path, strchr(path, '?') ? '&' : '?');
    if (!remote_call_path(cli, "POST", asked, spec, job, err))
        return fail_naming_flag(cli, job_bindings, err);
    dry_run_restore_packages(request, *job);
    return true;
}

static bool build(struct cli *cli, struct submit_target target, struct job_request *request,
                  struct error *err) {
    request->earlier = target.earlier;
    request->entry = target.entry;
    request->own_names = target.scheduled_names;
    request->is_scheduled = target.scheduled_names != NULL;
    return job_request_build(cli, request, err) && (!target.fit || target.fit(request->spec, err));
}

bool submit_dry_run(struct cli *cli, struct submit_target target, json_t **job, struct error *err) {
    OWNED(uploads_clear) struct uploads uploads = {0};
    OWNED(job_request_clear) struct job_request request = {.uploads = &uploads};
    if (!build(cli, target, &request, err))
        return false;
    if (!cli->options.json)
        dry_run_print_uploads(&uploads);
    if (!pack_all(cli, &request, err) || !ask_about(cli, target.path, &request, job, err))
        return false;
    if (cli->options.json)
        dry_run_print_json(*job, &uploads);
    else
        dry_run_print_job(*job, NULL);
    return true;
}

bool submit_prepare(struct cli *cli, struct submit_target target, json_t **spec,
                    struct error *err) {
    OWNED(uploads_clear) struct uploads uploads = {0};
    OWNED(job_request_clear) struct job_request request = {.uploads = &uploads};
    if (!build(cli, target, &request, err) || !pack_all(cli, &request, err) ||
        !uploads_send(cli, &uploads, err))
        return false;
    job_request_name_packages(&request);
    *spec = TAKE(request.spec);
    return true;
}

bool submit_job(struct cli *cli, struct submit_target target, bool follows, json_t **job,
                struct error *err) {
    OWNED(drop_json) json_t *spec = NULL;
    cli->retries_forever = follows;
    if (!submit_prepare(cli, target, &spec, err))
        return false;
    /* From here on there may be a job, which Ctrl-C must not leave behind. */
    if (follows)
        watch_catch_interrupt();
    return remote_make_job(cli, target.path, spec, job, err) ||
           fail_naming_flag(cli, job_bindings, err);
}

void submit_announce(const struct cli *cli, const json_t *job) {
    if (cli->options.json)
        print_json(job);
    else
        print_verbatim(stdout, PLAIN, 0, member(job, "id"));
    say_wait_status(job, cli->options.quiet);
}

static bool submit_or_run(struct cli *cli, bool follows, struct error *err) {
    OWNED(job_file_clear) struct job_file file = {0};
    if (!job_file_read(cli->options.file, &file, err))
        return false;
    if (job_file_is_pipeline(&file))
        return submit_pipeline(cli, &file, follows, err);
    struct submit_target target = {.path = "/jobs", .entry = file.root};
    OWNED(drop_json) json_t *job = NULL;
    if (cli->options.dry_run)
        return submit_dry_run(cli, target, &job, err);
    if (!submit_job(cli, target, follows, &job, err))
        return false;
    if (follows)
        return follow_own_job(cli, job, err);
    submit_announce(cli, job);
    return true;
}

bool command_submit(struct cli *cli, struct error *err) {
    return submit_or_run(cli, false, err);
}

bool command_run(struct cli *cli, struct error *err) {
    return submit_or_run(cli, true, err);
}
