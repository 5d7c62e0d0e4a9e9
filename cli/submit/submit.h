/* What `rerun` and `schedule set` share with `run` and `submit`. */
#pragma once

#include "cli/cli.h"

struct submit_target {
    const char *path;                             /* To post to; encoded. */
    const json_t *earlier;                        /* The spec that a rerun changes, or NULL. */
    bool (*fit)(json_t *spec, struct error *err); /* Has the last word on the spec; or NULL. */
    json_t *entry;                                /* As in struct job_request. */
    const json_t *scheduled_names;                /* Of a schedule's job: its own, as a key. */
};

/* Gives a spec that is ready to post, its packages being on the server. */
bool submit_prepare(struct cli *cli, struct submit_target target, json_t **spec, struct error *err);
/* Sends what the flags name, and makes the job. With `follows`, Ctrl-C is caught from then on. */
bool submit_job(struct cli *cli, struct submit_target target, bool follows, json_t **job,
                struct error *err);
/* Prints what that would do, and gives the job that it would make. */
bool submit_dry_run(struct cli *cli, struct submit_target target, json_t **job, struct error *err);
/* Prints its id, and why it waits. */
void submit_announce(const struct cli *cli, const json_t *job);
