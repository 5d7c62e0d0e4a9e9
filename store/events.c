#include "store/events.h"

#include "store/job_columns.h"

static const struct columns writer_columns = {COLUMNS(event_writers, COLUMN(event_writers, newest),
                                                      COLUMN(event_writers, writers),
                                                      COLUMN(event_writers, waiting))};
static const struct columns cursor_columns = {
    COLUMNS(cursor_state, COLUMN(cursor_state, expired), COLUMN(cursor_state, unknown))};
static const struct columns webhook_columns = {
    COLUMNS(due_webhook, COLUMN(due_webhook, event), COLUMN(due_webhook, tries),
            COLUMN(due_webhook, origin), COLUMN(due_webhook, url), COLUMN(due_webhook, secret),
            COLUMN(due_webhook, event_json)),
    &job_columns};

bool store_event_writers(struct store *store, const char *earlier, struct event_writers *out,
                         struct result **result, struct error *err) {
    return query_one(store, SQL(event_writers, TEXT(earlier)), &writer_columns, out, result, err);
}

bool store_check_cursor(struct store *store, struct viewer viewer, int64_t cursor,
                        struct cursor_state *out, struct error *err) {
    OWNED(drop_result) struct result *result = NULL;
    return query_one(store, SQL(cursor_expired, INTEGER(cursor), TEXT(viewer.owner)),
                     &cursor_columns, out, &result, err);
}

bool store_read_feed(struct store *store, struct viewer viewer, struct page_request page,
                     int64_t until, struct page *out, struct error *err) {
    return query_page(store,
                      SQL(read_feed, VIEWER(viewer), INTEGER(page.cursor), INTEGER(until),
                          INTEGER(page.limit + 1)),
                      page.limit, out, err);
}

bool store_claim_webhooks(struct store *store, const struct webhook_claim *claim,
                          struct due_webhooks *out, struct error *err) {
    return query_jobs(store,
                      SQL(claim_webhooks, JSON(claim->under_way),
                          INTEGER(claim->most_for_an_origin), INTEGER(claim->most),
                          INTEGER(claim->duration), INTEGER(claim->kept_for_first_tries),
                          INTEGER(claim->most_bytes)),
                      &webhook_columns, out, err);
}

bool store_settle_webhooks(struct store *store, const json_t *outcomes, struct text_list *given_up,
                           struct error *err) {
    return query_all(store, SQL(settle_webhooks, JSON(outcomes)), &text_columns, given_up, err);
}
