/* `jobsubmit schedule set`. */
#include "cli/commands.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/cron.h"
#include "base/text.h"
#include "cli/bindings.h"
#include "cli/connection/remote.h"
#include "cli/schedule/schedules.h"
#include "cli/show/describe.h"
#include "cli/submit/pipeline.h"
#include "cli/submit/submit.h"
#include "job/batch_names.h"
#include "job/spec.h"

#define LOCAL_ZONE "/etc/localtime"
#define ZONE_FOLDER "zoneinfo/"

/* The name of the zone that the user's own programs are in. */
static bool find_own_zone(char **out, struct error *err) {
    const char *zone = getenv("TZ");
    char link[PATH_MAX] = "";
    zone = zone ? zone + (*zone == ':') : LOCAL_ZONE;
    if (text_equal(zone, LOCAL_ZONE)) {
        if (readlink(LOCAL_ZONE, link, sizeof link - 1) < 0 ? errno != ENOENT
                                                            : !strstr(link, ZONE_FOLDER))
            return fail_usage(err, LOCAL_ZONE " does not tell the name of your zone. Give one, as "
                                              "in --time-zone Europe/Berlin.");
        zone = link;
    }
    const char *folder = strstr(zone, ZONE_FOLDER);
    *out = xstrdup(folder ? folder + strlen(ZONE_FOLDER) : *zone ? zone : "UTC");
    return true;
}

/* A pipeline's file may be the whole schedule, and any other is its one job. */
static bool read_settings(const struct cli *cli, struct job_file *file, json_t *schedule,
                          struct error *err) {
    if (!job_file_read(cli->options.file, file, err))
        return false;
    if (job_file_is_pipeline(file))
        job_file_take_schedule(file, schedule);
    return bindings_apply(cli, schedule_bindings, schedule, err);
}

/* Ahead of the uploads. */
static bool check_flags(const struct cli *cli, const json_t *schedule, struct error *err) {
    const char *line = json_get_text(schedule, "cron");
    if (!name_is_valid(cli->arguments.words.items[0]))
        return fail_usage(err, "Give only a name, of up to 64 letters, digits and ._@-; the "
                               "schedule is yours.");
    if (arguments_value(&cli->arguments, "start-at") || cli->options.idempotency_key)
        return fail_usage(err, "--start-at and --idempotency-key are for a single submission.");
    if (!line)
        return fail_usage(err, "Say when it fires, as in --cron '0 2 * * *'.");
    struct error cause;
    return cron_parse(line, &(struct cron){0}, &cause) ||
           fail_usage(err, "--cron \"%s\": %s", line, cause.message);
}

static bool prepare_job(struct cli *cli, json_t *entry, json_t *schedule, struct error *err) {
    const char *name = arguments_value(&cli->arguments, "name");
    name = name ? name : json_get_text(entry, "name");
    OWNED(drop_json) json_t *names = json_object();
    batch_names_add(names, name ? name : cli->arguments.words.items[0], "");
    json_t *spec;
    if (!submit_prepare(cli, (struct submit_target){.entry = entry, .scheduled_names = names},
                        &spec, err))
        return false;
    json_object_set_new(schedule, "jobs", json_pack("[o]", spec));
    return true;
}

static bool prepare_pipeline(struct cli *cli, struct pipeline *pipeline, json_t *schedule,
                             struct error *err) {
    if (arguments_value(&cli->arguments, "name"))
        return fail_usage(err, "The steps of a pipeline cannot share --name. Leave it out.");
    if (!pipeline_build(cli, pipeline, err) || !pipeline_upload(cli, pipeline, err))
        return false;
    json_object_set_new(schedule, "jobs", pipeline_specs(pipeline));
    return true;
}

bool command_schedule_set(struct cli *cli, struct error *err) {
    OWNED(job_file_clear) struct job_file file = {0};
    OWNED(pipeline_clear) struct pipeline pipeline = {.file = &file, .is_scheduled = true};
    OWNED(drop_json) json_t *request = json_object(), *schedule = NULL;
    OWNED(drop_memory) char *zone = NULL;
    if (!read_settings(cli, &file, request, err) || !check_flags(cli, request, err) ||
        (!json_get_text(request, "time_zone") && !find_own_zone(&zone, err)) ||
        !(job_file_is_pipeline(&file) ? prepare_pipeline(cli, &pipeline, request, err)
                                      : prepare_job(cli, file.root, request, err)))
        return false;
    if (zone)
        json_object_set_new(request, "time_zone", json_text(zone));
    if (remote_call(cli, "PUT", request, &schedule, err, "/schedules/%s",
                    cli->arguments.words.items[0])) {
        schedule_report(cli, schedule, "is set");
        print_warnings(stderr, schedule);
        return true;
    }
    if (zone && text_equal(err->field, "time_zone"))
        return fail_prefix(err, "Your own zone will not do, so give --time-zone: ");
    pipeline_blame(cli, &pipeline, err);
    return fail_naming_flag(cli, schedule_bindings, err);
}
