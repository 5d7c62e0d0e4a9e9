#include "service/workers/reports.h"

#include "service/workers/workers.h"
#include "store/nodes.h"

/* The last tenth of --max-storage is kept for outputs and packages. */
struct log_limits reports_log_limits(const struct service *service) {
    int64_t limit = service->options.max_storage;
    int64_t room = max_i64(limit - limit / 10 - service->storage_used, 0);
    return (struct log_limits){service->options.max_log, {limit > 0, room}};
}

/* A page for each piece is more than it takes. */
static int64_t size_of(const struct run_report *report) {
    return (report->log ? report->log->size : 0) + (int64_t)report->curves.count * 8 * KIB;
}

/* On a full disk, a chunk and curves that do not fit wait on their node, with their run's end, and
 * keep no other report from being taken. Returns the shortened copies that `all` then points to. */
static struct run_report *leave_out_chunks(struct sent_report *all, size_t count, int64_t room) {
    struct run_report *copies = NULL;
    for (size_t i = 0; i < count; i++) {
        int64_t size = size_of(all[i].report);
        if (size <= room) {
            room -= size;
            continue;
        }
        copies = copies ? copies : xcalloc(count, sizeof *copies);
        copies[i] = *all[i].report;
        copies[i].log = NULL;
        copies[i].curves = (struct curve_pieces){0};
        copies[i].curves_to = 0;
        copies[i].end = NULL;
        all[i].report = &copies[i];
    }
    return copies;
}

bool reports_apply(struct service *service, struct store *store,
                   const struct report_request *requests, struct report_reply *replies,
                   size_t count, struct error *err) {
    OWNED(drop_memory) struct digest *sessions = xcalloc(count, sizeof *sessions);
    OWNED(drop_memory) struct sent_report *all = NULL;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const struct report_request *request = &requests[i];
        if (request->reports.count == 0)
            continue;
        sessions[i] = worker_session(request->identity, request->boot_id);
        replies[i].runs.count = request->reports.count;
        replies[i].runs.items = xcalloc(request->reports.count, sizeof *replies->runs.items);
        for (size_t j = 0; j < request->reports.count; j++)
            *APPEND(all, total) =
                (struct sent_report){&request->reports.items[j], request->node, sessions[i].hex,
                                     request->clock, &replies[i].runs.items[j]};
    }
    struct run_report *shortened = leave_out_chunks(all, total, room_for_bytes(&service->room));
    int64_t growth = 0;
    bool stored = store_report_runs(store, all, total, reports_log_limits(service), &growth, err);
    free(shortened);
    /* Floods fill the store faster than it is measured. */
    service->storage_used += growth;
    return stored;
}
