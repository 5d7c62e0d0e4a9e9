/* Workers' reports of their runs: start, output, use, health and end. */
#pragma once

#include "base/json.h"
#include "service/service.h"

/* A request, checked, as the database's report_runs() takes it. */
struct reports {
    json_t *items;
    const char *chunks; /* Borrowed from the body. */
    size_t chunks_size;
};

bool reports_parse(const char *body, size_t size, int64_t max_log, struct reports *out,
                   struct error *err);
void reports_clear(struct reports *reports);
/* `bulky` ones go on the connections for transfers, and share their commit with no others. */
bool reports_apply(struct service *service, const struct reports *reports, bool bulky,
                   json_t **reply, struct error *err);
