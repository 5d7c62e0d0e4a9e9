/* Reading a job, for a caller who may. */
#pragma once

#include "job/state.h"
#include "service/auth/auth.h"
#include "store/rows.h"

/* Times are 0 and texts NULL where there is none. Those marked JSON are ready for a reply. */
struct job_record {
    struct rows *rows; /* Owns the texts; NULL if they are borrowed from elsewhere. */
    int64_t key, shape, attempt, index;
    enum job_state state;
    const char *id, *name, *owner, *account, *parent, *signal;
    const char *ancestors, *spec, *secret_names, *failure, *usage, *warnings; /* JSON */
    const char *node_names, *progress, *result;                               /* JSON */
    const char *counts; /* JSON; only of a sweep. */
    const char *params; /* JSON; only of a trial, or of a job that runs one again. */
    const char *gate;   /* JSON: why it waits for its `after` jobs, or for its sweep. */
    int64_t submitted_at, started_at, finished_at, expires_at, since, not_before;
    bool held, has_exit_code;
    int64_t exit_code;
};

enum access { ACCESS_READ, ACCESS_MANAGE };

/* A job that the caller may not read is not found. */
bool job_find(struct service *service, const struct caller *caller, const char *id,
              enum access access, struct job_record *out, struct error *err);
/* The two halves of job_find, for many jobs at once. Each of `out` is a row, even for an unknown
 * id, and job_take empties the one that it is given. */
bool jobs_read(struct service *service, const char *const *ids, size_t count, struct rows **out,
               struct error *err);
bool job_take(struct service *service, const struct caller *caller, const char *id,
              enum access access, struct rows **row, struct job_record *out, struct error *err);
/* From a row of job_view(); the texts stay borrowed. */
struct job_record job_from_row(const struct service *service, const struct rows *rows, int row);
void job_record_clear(struct job_record *job);

static inline bool job_is_sweep(const struct job_record *job) {
    return job->counts != NULL;
}

/* As is_trial() in the database. */
static inline bool job_is_trial(const struct job_record *job) {
    return job->key % (1 << 17) != 0;
}

/* Notes, if the caller is a job, that it asks about these jobs before they are done. */
bool job_note_waits(struct service *service, const struct caller *caller, const int64_t *keys,
                    size_t count, struct error *err);
