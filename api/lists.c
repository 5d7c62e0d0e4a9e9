/* The lists that come from the database. */
#include <string.h>

#include "api/job_json.h"
#include "api/paging.h"
#include "api/routes.h"
#include "base/text.h"
#include "service/jobs/listing.h"

#define METADATA_PREFIX "metadata."

static bool read_page(const struct request *request, struct page_request *page, struct error *err) {
    const char *cursor = request_query(request, "cursor");
    *page = (struct page_request){0};
    if (cursor && (!text_to_integer(cursor, &page->cursor) || page->cursor < 0))
        return fail_field(err, "cursor", "cursor must be the `next` of an earlier page.");
    return paging_limit(request, &page->limit, err);
}

/* NULL if the query has none. */
static json_t *metadata_filter(const struct request *request) {
    json_t *wanted = NULL;
    for (size_t i = 0; i < request->query_count; i++) {
        const struct query_pair *pair = &request->query[i];
        if (!text_starts_with(pair->name, METADATA_PREFIX))
            continue;
        wanted = wanted ? wanted : json_object();
        json_object_set_new(wanted, pair->name + strlen(METADATA_PREFIX), json_string(pair->value));
    }
    return wanted;
}

bool get_jobs(struct request *request, struct response *response, struct error *err) {
    struct page_request page;
    bool mine = false, trials = true;
    int64_t index = NO_INDEX;
    if (!read_page(request, &page, err) || !request_flag(request, "mine", &mine, err) ||
        !request_flag(request, "trials", &trials, err) ||
        !request_integer(request, "index", 0, INT32_MAX, &index, err))
        return false;
    if (mine && request_query(request, "owner"))
        return fail_field(err, "mine", "mine and owner both name an owner; give one of them.");
    OWNED(drop_json) json_t *metadata = metadata_filter(request);
    struct job_filter filter = {
        .states = request_query(request, "state"),
        .owner = mine ? request->caller.owner : request_query(request, "owner"),
        .queue = request_query(request, "queue"),
        .name = request_query(request, "name"),
        .parent = request_query(request, "parent"),
        .node = request_query(request, "node"),
        .warning = request_query(request, "warning"),
        .prefix = request_query(request, "prefix"),
        .metadata = metadata,
        .index = index,
        .no_trials = !trials,
        .sort = request_query(request, "sort"),
    };
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!list_jobs(request->service, &request->caller, &filter, page, &rows, err))
        return false;

    buffer_add_text(&response->body, "{\"jobs\":[");
    for (int row = 0; row < rows_count(rows) && row < page.limit; row++) {
        struct job_record job = job_from_row(request->service, rows, row);
        OWNED(shown_job_clear)
        struct shown_job shown =
            job_show(request->service, caller_scope(&request->caller), &job, NULL);
        buffer_add_text(&response->body, row ? "," : "");
        job_write(&shown, &response->body);
    }
    return respond_next(response, rows_count(rows) > page.limit
                                      ? rows_integer(rows, (int)page.limit - 1, "cursor")
                                      : 0);
}

typedef bool history_reader(struct service *service, const struct job_record *job,
                            struct page_request page, struct rows **out, struct error *err);

static bool get_history(struct request *request, struct response *response, const char *key,
                        history_reader *read, struct error *err) {
    struct page_request page;
    OWNED(job_record_clear) struct job_record job = {0};
    OWNED(drop_rows) struct rows *rows = NULL;
    return read_page(request, &page, err) &&
           job_find(request->service, &request->caller, request->subject, ACCESS_READ, &job, err) &&
           read(request->service, &job, page, &rows, err) &&
           respond_items(response, key, rows, page.limit);
}

bool get_events(struct request *request, struct response *response, struct error *err) {
    return get_history(request, response, "events", list_events, err);
}

bool get_attempts(struct request *request, struct response *response, struct error *err) {
    return get_history(request, response, "attempts", list_attempts, err);
}

bool get_tokens(struct request *request, struct response *response, struct error *err) {
    struct page_request page;
    OWNED(drop_rows) struct rows *rows = NULL;
    return read_page(request, &page, err) && list_tokens(request->service, page, &rows, err) &&
           respond_items(response, "tokens", rows, page.limit);
}
