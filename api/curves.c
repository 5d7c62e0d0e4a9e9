/* The curves of a job, or of a sweep's trials. */
#include "service/jobs/curves.h"

#include <inttypes.h>

#include "api/paging.h"
#include "api/routes.h"
#include "base/mask_urls.h"
#include "service/jobs/listing.h"

#define MAX_POINTS_ASKED 1000000
#define POINTS_OF_A_TRIAL 200
#define PAGE_SIZE (4 * MIB)

static bool read_query(const struct request *request, const struct job_record *job,
                       struct curves_query *out, struct error *err) {
    *out = (struct curves_query){.series = request_query(request, "series"),
                                 .points = job_is_sweep(job) ? POINTS_OF_A_TRIAL : 0};
    if (!request_integer(request, "points", 1, MAX_POINTS_ASKED, &out->points, err) ||
        !request_integer(request, "attempt", 1, INT32_MAX, &out->attempt, err) ||
        !request_integer(request, "rank", 0, INT32_MAX, &out->rank, err))
        return false;
    return job_is_sweep(job) || out->attempt <= job->attempt ||
           fail(err, ERROR_NOT_FOUND, "This job has no attempt %" PRId64 ".", out->attempt);
}

static bool write_trial(struct service *service, const struct job_record *trial,
                        const struct curves_query *query, struct buffer *out, struct error *err) {
    size_t start = out->size;
    buffer_printf(out, "{\"id\":\"%s\",\"index\":%" PRId64 ",\"state\":\"%s\",\"params\":%s,",
                  trial->id, trial->index, trial->state_name, trial->params ? trial->params : "{}");
    if (!curves_write(service, trial, query, out, err))
        return false;
    buffer_add_byte(out, '}');
    mask_urls_in_json(out, start);
    return true;
}

static bool respond_trials(struct request *request, struct response *response,
                           const struct job_record *sweep, const struct curves_query *query,
                           struct error *err) {
    struct page_request page;
    OWNED(records_clear) struct job_page trials = {0};
    /* Whoever sees a sweep sees its trials, as does a job that comes after it. */
    struct job_filter filter = {.viewer = {.owner = caller_viewer(&request->caller).owner},
                                .parent = sweep->id,
                                .sorted = true,
                                .reused = true};
    if (!paging_read(request, &page, err) ||
        !list_jobs(request->service, &request->caller, &filter, page, &trials, err))
        return false;
    struct buffer *out = &response->body;
    buffer_add_text(out, "{\"series\":{},\"names\":[],\"ranks\":[],\"collected\":true,"
                         "\"notes\":[\"A sweep has no curves of its own, but its trials have.\"],"
                         "\"trials\":[");
    for (size_t i = 0; i < trials.list.count; i++) {
        if (out->size > PAGE_SIZE)
            return respond_next(response, trials.list.items[i - 1].cursor);
        buffer_add_text(out, i ? "," : "");
        if (!write_trial(request->service, &trials.list.items[i].job, query, out, err))
            return false;
    }
    return respond_next(response, trials.next);
}

bool get_curves(struct request *request, struct response *response, struct error *err) {
    OWNED(job_record_clear) struct job_record job = {0};
    struct curves_query query;
    if (!job_find(request->service, &request->caller, request->subject, ACCESS_READ, &job, err) ||
        !read_query(request, &job, &query, err))
        return false;
    if (job_is_sweep(&job))
        return respond_trials(request, response, &job, &query, err);
    buffer_add_byte(&response->body, '{');
    if (!curves_write(request->service, &job, &query, &response->body, err))
        return false;
    buffer_add_byte(&response->body, '}');
    mask_urls_in_json(&response->body, 0);
    return respond_body(response, 200);
}
