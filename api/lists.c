/* The lists that come from the database. */
#include "api/job_filters.h"
#include "api/paging.h"
#include "api/routes.h"
#include "store/tokens.h"

bool get_jobs(struct request *request, struct response *response, struct error *err) {
    struct page_request page;
    OWNED(job_filter_clear) struct job_filter filter = {0};
    OWNED(records_clear) struct job_page found = {0};
    return paging_read(request, &page, err) && job_filters_read(request, &filter, err) &&
           list_jobs(request->service, &request->caller, &filter, page, &found, err) &&
           respond_jobs(request, response, &found);
}

bool get_job_count(struct request *request, struct response *response, struct error *err) {
    struct page_request page;
    OWNED(job_filter_clear) struct job_filter filter = {0};
    OWNED(drop_memory) char *json = NULL;
    if (!paging_read(request, &page, err) || !job_filters_read(request, &filter, err) ||
        !store_count_matching_jobs(request->service->requests, &filter, page, &json, err))
        return false;
    buffer_add_text(&response->body, json);
    return respond_body(response, 200);
}

typedef bool history_reader(struct store *store, const struct job_record *job,
                            struct page_request page, struct page *out, struct error *err);

static bool get_history(struct request *request, struct response *response, const char *key,
                        history_reader *read, struct error *err) {
    struct page_request page;
    OWNED(job_record_clear) struct job_record job = {0};
    OWNED(records_clear) struct page found = {0};
    return paging_read(request, &page, err) &&
           job_find(request->service, &request->caller, request->subject, ACCESS_READ, &job, err) &&
           read(request->service->requests, &job, page, &found, err) &&
           respond_page(response, key, &found);
}

bool get_events(struct request *request, struct response *response, struct error *err) {
    return get_history(request, response, "events", store_list_events, err);
}

bool get_attempts(struct request *request, struct response *response, struct error *err) {
    return get_history(request, response, "attempts", store_list_attempts, err);
}

bool get_tokens(struct request *request, struct response *response, struct error *err) {
    struct page_request page;
    OWNED(records_clear) struct page found = {0};
    return paging_read(request, &page, err) &&
           store_list_tokens(request->service->requests, page, &found, err) &&
           respond_page(response, "tokens", &found);
}
