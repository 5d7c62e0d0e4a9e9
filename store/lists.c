#include "store/lists.h"

#include "store/cluster.h"
#include "store/job_columns.h"

static const struct columns listed_columns = {
    COLUMNS(listed_job, COLUMN(listed_job, cursor), COLUMN(listed_job, found)), &job_columns};

void job_filter_clear(struct job_filter *filter) {
    strings_clear(&filter->states);
    json_decref(filter->metadata);
}

static void set_if_present(json_t *object, const char *key, struct optional_integer number) {
    if (number.present)
        json_object_set_new(object, key, json_integer(number.value));
}

static json_t *filter_to_json(const struct job_filter *filter) {
    json_t *json =
        json_pack("{ss* ss* ss* ss* ss* ss* ss* sO* sb sb}", "viewer", filter->viewer.owner,
                  "owner", filter->owner, "queue", filter->queue, "name", filter->name, "parent",
                  filter->parent, "node", filter->node, "warning", filter->warning, "metadata",
                  filter->metadata, "no_trials", filter->no_trials, "reused", filter->reused);
    if (filter->viewer.job)
        json_object_set_new(json, "viewer_job", json_integer(filter->viewer.job));
    if (filter->states.count)
        json_object_set_new(json, "states", json_from_strings(&filter->states));
    if (*filter->lowest_id)
        json_object_update_new(json, json_pack("{ss ss}", "lowest_id", filter->lowest_id,
                                               "highest_id", filter->highest_id));
    json_object_update_new(json,
                           json_pack("{ss* sO*}", "search", filter->search, "ids", filter->ids));
    set_if_present(json, "index", filter->index);
    set_if_present(json, "since", filter->since);
    set_if_present(json, "until", filter->until);
    return json;
}

static bool query_job_page(struct store *store, struct query query, struct job_page *out,
                           struct error *err) {
    if (!query_jobs(store, query, &listed_columns, &out->list, err))
        return false;
    size_t count = out->list.count;
    out->next =
        count && out->list.items->found > (int64_t)count ? out->list.items[count - 1].cursor : 0;
    return true;
}

static int64_t key_before(struct page_request page) {
    return page.cursor ? page.cursor : INT64_MAX;
}

bool store_list_jobs(struct store *store, const struct job_filter *filter, struct page_request page,
                     struct job_page *out, struct error *err) {
    OWNED(drop_json) json_t *json = filter_to_json(filter);
    struct query sorted =
        SQL(list_sorted_jobs, JSON(json), INTEGER(page.cursor), INTEGER(page.limit),
            TEXT(filter->sort_source), TEXT(filter->sort_member), BOOLEAN(filter->greatest_first));
    struct query newest =
        SQL(list_jobs, JSON(json), INTEGER(key_before(page)), INTEGER(page.limit));
    return query_job_page(store, filter->sorted ? sorted : newest, out, err);
}

bool store_count_matching_jobs(struct store *store, const struct job_filter *filter,
                               struct page_request page, char **json, struct error *err) {
    OWNED(drop_json) json_t *wanted = filter_to_json(filter);
    return query_text(store,
                      SQL(count_matching_jobs, JSON(wanted), INTEGER(key_before(page)),
                          INTEGER(page.limit), INTEGER(MOST_COUNTED)),
                      json, err);
}

bool store_summarise_jobs(struct store *store, bool *more, struct error *err) {
    return query_bool(store, PLAIN_SQL(summarise_jobs), more, err);
}

bool store_list_jobs_to_cancel(struct store *store, const struct job_filter *filter,
                               struct page_request page, struct job_page *out, struct error *err) {
    OWNED(drop_json) json_t *json = filter_to_json(filter);
    return query_job_page(
        store, SQL(list_jobs_to_cancel, JSON(json), INTEGER(key_before(page)), INTEGER(page.limit)),
        out, err);
}

static const struct columns batch_columns = {COLUMNS(cancel_batch, COLUMN(cancel_batch, cancelled),
                                                     COLUMN(cancel_batch, next),
                                                     COLUMN(cancel_batch, cause))};

bool store_cancel_jobs(struct store *store, struct actor by, const struct job_filter *filter,
                       int64_t before, struct cancel_batch *out, struct error *err) {
    OWNED(drop_json) json_t *json = filter_to_json(filter);
    OWNED(drop_result) struct result *result = NULL;
    *out = (struct cancel_batch){0};
    return query_one(store, SQL(cancel_jobs, JSON(json), INTEGER(before), ACTOR(by)),
                     &batch_columns, out, &result, err);
}

bool store_list_events(struct store *store, const struct job_record *job, struct page_request page,
                       struct page *out, struct error *err) {
    return query_page(store,
                      SQL(list_events, INTEGER(page.cursor), INTEGER(page.limit + 1),
                          INTEGER(job->key), TEXT(job->id)),
                      page.limit, out, err);
}

bool store_list_attempts(struct store *store, const struct job_record *job,
                         struct page_request page, struct page *out, struct error *err) {
    return query_page(
        store, SQL(list_attempts, INTEGER(page.cursor), INTEGER(page.limit + 1), INTEGER(job->key)),
        page.limit, out, err);
}

static const struct columns alias_columns = {
    COLUMNS(aliased_job, COLUMN(aliased_job, alias), COLUMN(aliased_job, document)), &job_columns};

bool store_find_alias(struct store *store, struct viewer viewer, const char *alias,
                      const char *owner, char **id, struct error *err) {
    return query_text(store, SQL(find_job_alias, VIEWER(viewer), TEXT(alias), TEXT(owner)), id,
                      err);
}

bool store_read_alias(struct store *store, int64_t job, struct aliased_jobs *out,
                      struct error *err) {
    return query_all(store, SQL(read_job_alias, INTEGER(job)), &alias_columns, out, err);
}

bool store_list_aliases(struct store *store, struct viewer viewer, struct page_request page,
                        struct aliased_jobs *out, struct error *err) {
    return query_jobs(
        store, SQL(list_job_aliases, VIEWER(viewer), INTEGER(page.cursor), INTEGER(page.limit)),
        &alias_columns, out, err);
}
