/* From a job file, flags and a command to the spec that is submitted. */
#pragma once

#include "cli/bindings.h"
#include "cli/submit/upload.h"

struct module_upload {
    size_t place; /* In py_modules. */
    struct upload *upload;
};

struct job_request {
    const json_t *earlier; /* For a rerun: the spec that `spec` is a change of. Else NULL. */
    json_t *spec;          /* Its packages are blanks until job_request_name_packages. */
    json_t *source;        /* For the spec, if the server knows that field; or NULL. */
    json_t *entry; /* What the job file has for it, if that has been read; it becomes `spec`. */
    const json_t *earlier_names; /* Of a pipeline's step, else NULL: see job/batch_names.h. */
    const json_t *own_names;     /* Those of all the jobs of its pipeline or schedule, or NULL. */
    bool is_scheduled;
    struct uploads *uploads;       /* Borrowed. Its own are added to these, */
    struct upload *working_dir;    /* and are this one, or NULL, */
    struct module_upload *modules; /* and these. */
    size_t module_count;
};

/* Checks all that can be checked here, so that no mistake has to wait for an upload. */
bool job_request_build(struct cli *cli, struct job_request *request, struct error *err);
/* Refuses flags that choose among a folder's files, if no job has one. */
bool check_packing_flags(const struct cli *cli, const struct uploads *uploads, struct error *err);
/* Leaves in the spec only such additions of ours as the server knows. `version` is its reply to
 * GET /version, and may be NULL if nothing is uploaded. */
void job_request_suit_server(struct job_request *request, const json_t *version);
/* Puts the ids of the uploads, once they are packed, in the spec. */
void job_request_name_packages(struct job_request *request);
void job_request_clear(struct job_request *request);
