#include "cli/submit/submit_pipeline.h"

#include "cli/connection/find_pipeline.h"
#include "cli/connection/remote.h"
#include "cli/follow/follow_pipeline.h"
#include "cli/follow/watch.h"
#include "cli/show/describe.h"
#include "cli/show/pipeline_status.h"
#include "cli/submit/dry_run.h"
#include "cli/submit/pipeline.h"

/* So a schedule's file can be tried out. */
static void set_schedule_aside(struct job_file *file) {
    OWNED(drop_json) json_t *schedule = json_object();
    job_file_take_schedule(file, schedule);
    if (json_object_size(schedule))
        say_warning(
            "This submits the steps once, now. The file's %s is for `jobsubmit schedule set`.",
            json_object_iter_key(json_object_iter(schedule)));
}

static void tag_steps(const struct cli *cli, const struct pipeline *pipeline, const char *id) {
    const char *name = arguments_value(&cli->arguments, "name");
    OWNED(drop_json) json_t *specs = pipeline_specs(pipeline);
    pipeline_tag_specs(specs, id, name ? name : json_get_text(pipeline->file->root, "name"));
}

static bool show_dry_run(struct cli *cli, struct pipeline *pipeline, struct error *err) {
    OWNED(drop_json) json_t *reply = NULL;
    if (!cli->options.json)
        dry_run_print_uploads(&pipeline->uploads);
    if (!pipeline_dry_run(cli, pipeline, &reply, err))
        return false;
    if (cli->options.json) {
        dry_run_print_json(reply, &pipeline->uploads);
        return true;
    }
    for (size_t i = 0; i < pipeline->steps.count; i++)
        dry_run_print_job(json_array_get(json_object_get(reply, "jobs"), i),
                          pipeline->requests[i].spec);
    return true;
}

static bool post_batch(struct cli *cli, const struct pipeline *pipeline, json_t **reply,
                       struct error *err) {
    OWNED(drop_json) json_t *batch = json_pack("{so}", "jobs", pipeline_specs(pipeline));
    if (!remote_post_once(cli, "/jobs/batch", batch, reply, err))
        return pipeline_blame(cli, pipeline, err);
    return json_array_size(json_object_get(*reply, "jobs")) == pipeline->steps.count ||
           fail(err, ERROR_INTERNAL, "%s did not answer with the jobs. Check the URL.",
                cli->endpoint.url);
}

static void announce(const struct cli *cli, const char *id, const json_t *reply) {
    if (cli->options.json)
        print_pipeline_json(id, json_object_get(reply, "jobs"));
    else
        print_verbatim(stdout, PLAIN, 0, id);
    const json_t *job, *warning;
    EACH(job, reply, "jobs") {
        OWNED(drop_memory) char *wait_message = job_wait_message(job);
        OWNED(drop_memory) char *subject = xasprintf("Step %s: ", member(job, "name"));
        if (!cli->options.quiet)
            say("Step %s is job %s.%s%s", member(job, "name"), describe_id(job).text,
                wait_message ? " Waiting: " : "", wait_message ? wait_message : "");
        for (size_t i = 0; (warning = json_array_get(json_object_get(job, "warnings"), i)); i++)
            print_warning(stderr, subject, warning);
    }
}

bool submit_pipeline(struct cli *cli, struct job_file *file, bool follows, struct error *err) {
    OWNED(pipeline_clear) struct pipeline pipeline = {.file = file};
    OWNED(drop_memory) char *id = pipeline_id_make(cli->options.idempotency_key);
    OWNED(drop_json) json_t *reply = NULL;
    set_schedule_aside(file);
    cli->retries_forever = follows && !cli->options.dry_run;
    if (!pipeline_build(cli, &pipeline, err))
        return false;
    tag_steps(cli, &pipeline, id);
    if (cli->options.dry_run)
        return show_dry_run(cli, &pipeline, err);
    if ((cli->options.idempotency_key && !has_own_pipeline(cli, id, &pipeline.is_repeat, err)) ||
        !pipeline_upload(cli, &pipeline, err))
        return false;
    /* From here on there may be jobs, which Ctrl-C must not leave behind. */
    if (follows)
        watch_catch_interrupt();
    if (!post_batch(cli, &pipeline, &reply, err))
        return false;
    if (follows)
        return follow_own_pipeline(cli, id, json_object_get(reply, "jobs"), err);
    announce(cli, id, reply);
    return true;
}
