#include "service/jobs/listing.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "store/store.h"

/* A job that polls a list is taken to wait for the first few that are unfinished. */
#define MAX_NOTED_WAITS 16

static bool filter_states(const char *list, json_t *filter, struct error *err) {
    if (!list)
        return true;
    OWNED(strings_clear) struct strings states = {0};
    strings_split(&states, list, ',');
    for (size_t i = 0; i < states.count; i++) {
        enum job_state state;
        if (!job_state_parse(states.items[i], &state))
            return fail_field(err, "state",
                              "\"%.40s\" is no state; they are queued, preparing, running, "
                              "stopping, succeeded, failed and cancelled.",
                              states.items[i]);
    }
    json_object_set_new(filter, "states", json_from_strings(&states));
    return true;
}

/* As a range of ids, which their index can serve. */
static bool filter_prefix(const char *prefix, json_t *filter, struct error *err) {
    if (!prefix)
        return true;
    char lowest[] = "00000000000000000000000000000000",
         highest[] = "ffffffffffffffffffffffffffffffff";
    size_t size = 0;
    for (const char *c = prefix; *c; c++) {
        if (*c == '-')
            continue;
        if (!isxdigit((unsigned char)*c) || size == strlen(lowest))
            return fail_field(err, "prefix", "prefix must be the first characters of a job's id.");
        lowest[size] = highest[size] = *c;
        size++;
    }
    json_object_set_new(filter, "lowest_id", json_string(lowest));
    json_object_set_new(filter, "highest_id", json_string(highest));
    return true;
}

static bool build_filter(const struct caller *caller, const struct job_filter *wanted, json_t **out,
                         struct error *err) {
    struct uuid_text parent;
    if (wanted->parent && !uuid_text_parse(wanted->parent, &parent))
        return fail_field(err, "parent", "parent must be a job's whole id.");
    if (!wanted->parent && (wanted->sort || wanted->index != NO_INDEX))
        return fail_field(err, wanted->sort ? "sort" : "index",
                          "sort and index are for a sweep's trials; give its id as parent.");
    /* Nobody has the empty name, so asking for another's jobs finds none. */
    const char *scope = caller_scope(caller), *owner = wanted->owner ? wanted->owner : scope;
    if (scope && !text_equal(owner, scope))
        owner = "";
    *out = json_pack("{ss* ss* ss* ss* ss* ss* sO*}", "owner", owner, "queue", wanted->queue,
                     "name", wanted->name, "parent", wanted->parent, "node", wanted->node,
                     "warning", wanted->warning, "metadata", wanted->metadata);
    if (wanted->index != NO_INDEX)
        json_object_set_new(*out, "index", json_integer(wanted->index));
    if (wanted->no_trials)
        json_object_set_new(*out, "no_trials", json_true());
    if (caller->job)
        json_object_set_new(*out, "family", json_integer(caller->job));
    return filter_states(wanted->states, *out, err) && filter_prefix(wanted->prefix, *out, err);
}

static bool note_unfinished(struct service *service, const struct caller *caller,
                            const struct rows *rows, struct error *err) {
    int64_t keys[MAX_NOTED_WAITS];
    size_t count = 0;
    for (int row = 0; caller->job && row < rows_count(rows) && count < MAX_NOTED_WAITS; row++)
        if (rows_is_null(rows, row, "finished_at"))
            keys[count++] = rows_integer(rows, row, "key");
    return job_note_waits(service, caller, keys, count, err);
}

static bool list_sorted(struct service *service, const char *filter, const char *sort,
                        struct page_request page, struct rows **out, struct error *err) {
    static const char prefix[] = "result.";
    bool greatest_first = *sort == '-';
    const char *key = sort + greatest_first;
    if (text_equal(sort, "index"))
        key = NULL;
    else if (text_starts_with(key, prefix) && key[strlen(prefix)])
        key += strlen(prefix);
    else
        return fail_field(err, "sort", "sort must be index, result.KEY or -result.KEY.");
    return store_query(service->requests, sql_list_sorted_jobs, out, err, TEXT(filter),
                       INTEGER(page.cursor), INTEGER(page.limit + 1), TEXT(key),
                       BOOLEAN(greatest_first));
}

bool list_jobs(struct service *service, const struct caller *caller,
               const struct job_filter *filter, struct page_request page, struct rows **out,
               struct error *err) {
    OWNED(drop_json) json_t *json = NULL;
    if (!build_filter(caller, filter, &json, err))
        return false;
    OWNED(drop_memory) char *text = json_to_text(json);
    bool listed = filter->sort ? list_sorted(service, text, filter->sort, page, out, err)
                               : store_query(service->requests, sql_list_jobs, out, err, TEXT(text),
                                             INTEGER(page.cursor ? page.cursor : INT64_MAX),
                                             INTEGER(page.limit + 1));
    return listed && note_unfinished(service, caller, *out, err);
}

bool list_events(struct service *service, const struct job_record *job, struct page_request page,
                 struct rows **out, struct error *err) {
    return store_query(service->requests, sql_list_events, out, err, INTEGER(page.cursor),
                       INTEGER(page.limit + 1), INTEGER(job->key), TEXT(job->id));
}

bool list_attempts(struct service *service, const struct job_record *job, struct page_request page,
                   struct rows **out, struct error *err) {
    return store_query(service->requests, sql_list_attempts, out, err, INTEGER(page.cursor),
                       INTEGER(page.limit + 1), INTEGER(job->key));
}

bool list_tokens(struct service *service, struct page_request page, struct rows **out,
                 struct error *err) {
    return store_query(service->requests, sql_list_tokens, out, err, INTEGER(page.cursor),
                       INTEGER(page.limit + 1));
}

bool list_environment(struct service *service, const struct job_record *job, struct buffer *out,
                      struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_job_environment, &rows, err, INTEGER(job->key)))
        return false;
    const char *item = rows_text(rows, 0, "item");
    buffer_add_text(out, item ? item : "{\"packages\":[],\"resolved_at\":null}");
    return true;
}
