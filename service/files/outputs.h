/* The files that attempts leave. A sweep's are its trials', under INDEX/. */
#pragma once

#include "service/files/packages.h"
#include "service/jobs/find.h"

struct output {
    int64_t blob, size;
    struct digest digest;
};

/* For the run whose token the caller has. An upload of size 0 needs no file. */
bool outputs_store(struct service *service, const struct caller *caller, const char *path,
                   const struct upload *upload, struct error *err);
/* An `attempt` of 0 is the latest. */
bool outputs_find(struct service *service, const struct job_record *job, int64_t attempt,
                  const char *path, struct output *out, struct error *err);
/* At most `limit` rows with a `path`, and an `item` in JSON, from after the path `last`. */
bool outputs_list(struct service *service, const struct job_record *job, int64_t attempt,
                  const char *last, int64_t limit, struct rows **out, struct error *err);
