#include "server/scheduler/leader.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "service/jobs/waiting.h"
#include "service/notify/topics.h"

static int64_t job_of(const struct scheduler_view *view, const struct plan_start *start) {
    return view->snapshot.groups[start->group].heads[start->head].job;
}

static void add_runs(const struct scheduler_view *view, const struct plan_start *start,
                     struct buffer *out) {
    for (size_t rank = 0; rank < start->placement_count; rank++) {
        const struct node_facts *node = &view->nodes[start->placements[rank].node];
        buffer_printf(out,
                      "%c{\"job\":%" PRId64 ",\"shape\":%" PRId64 ",\"rank\":%zu,\"ranks\":%zu,"
                      "\"node\":%" PRId64 ",\"revision\":%" PRId64 ",\"gpus\":%" PRId64 "}",
                      out->size ? ',' : '[', job_of(view, start),
                      view->snapshot.groups[start->group].id, rank, start->placement_count,
                      node->key, node->revision, (int64_t)start->placements[rank].gpus);
    }
}

/* `rows` are the jobs that did start. */
static void take_starts(struct model *model, const struct scheduler_view *view,
                        const struct rows *rows) {
    struct map starts = {0};
    for (size_t i = 0; i < view->plan->start_count; i++) {
        int64_t job = job_of(view, &view->plan->starts[i]);
        map_put(&starts, &job, sizeof job, &view->plan->starts[i]);
    }
    OWNED(buffer_clear) struct buffer topics = {0};
    for (int row = 0; row < rows_count(rows); row++) {
        int64_t job = rows_integer(rows, row, "job");
        model_start_job(model, view, map_get(&starts, &job, sizeof job), rows, row);
        topics_add(&topics, (struct topic){TOPIC_JOB, job});
    }
    map_clear(&starts, NULL);
    inbox_replan(model->service->inbox);
    service_announce_known(model->service, topics.data);
}

/* The model was out of date, or another transaction has a job locked. */
static void read_starts_again(const struct model *model, const struct scheduler_view *view) {
    OWNED(buffer_clear) struct buffer topics = {0};
    topics_add(&topics, (struct topic){TOPIC_CLUSTER, 0});
    for (size_t i = 0; i < view->plan->start_count; i++)
        topics_add(&topics, (struct topic){TOPIC_JOB, job_of(view, &view->plan->starts[i])});
    inbox_note(model->service->inbox, topics.data);
}

static bool start_jobs(struct leader *leader, const struct scheduler_view *view,
                       struct error *err) {
    OWNED(buffer_clear) struct buffer starts = {0};
    for (size_t i = 0; i < view->plan->start_count; i++)
        add_runs(view, &view->plan->starts[i], &starts);
    buffer_add_byte(&starts, ']');
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(leader->model->store, sql_assign_jobs, &rows, err, INTEGER(leader->term),
                     TEXT(starts.data)))
        return false;
    size_t made = (size_t)rows_count(rows);
    if (made > 0)
        take_starts(leader->model, view, rows);
    else
        clock_sleep(2); /* So that looking again does not spin. */
    if (made < view->plan->start_count)
        read_starts_again(leader->model, view);
    return true;
}

static const char *head_id(const struct snapshot_group *group, int64_t job) {
    size_t i = group->head_count - 1;
    while (i > 0 && group->heads[i].job != job)
        i--;
    return group->heads[i].id;
}

static bool fail_doomed_job(struct leader *leader, const struct scheduler_view *view,
                            struct error *err) {
    const struct snapshot_group *group = &view->snapshot.groups[view->plan->doomed_group];
    struct job_record job = {.key = view->plan->doomed_job, .shape = group->id};
    job.id = head_id(group, job.key);
    OWNED(waiting_clear) struct waiting waiting = {0};
    waiting_explain(leader->model->service, &job, group->shape->owner, &waiting);
    return store_query(leader->model->store, sql_fail_queued_job, NULL, err, INTEGER(leader->term),
                       INTEGER(job.key), TEXT("deadlock"), TEXT(waiting.why.message),
                       TEXT(waiting.why.hint));
}

bool leader_carry_out(struct leader *leader, const struct scheduler_view *view, struct error *err) {
    if (leader->model->incomplete)
        return true;
    if (view->plan->start_count > 0 && !start_jobs(leader, view, err))
        return false;
    if (!view->plan->doomed_job)
        return true;
    /* That ends somebody's wait, so the evidence must be gathered anew before another is failed. */
    drop_rows(&leader->model->blocked);
    return fail_doomed_job(leader, view, err);
}

static bool time_out(struct leader *leader, const struct rows *rows, int row, struct error *err) {
    struct job_record job = {.key = rows_integer(rows, row, "job"),
                             .shape = rows_integer(rows, row, "shape"),
                             .id = rows_text(rows, row, "id")};
    OWNED(waiting_clear) struct waiting waiting = {0};
    waiting_explain(leader->model->service, &job, rows_text(rows, row, "owner"), &waiting);
    OWNED(drop_memory)
    char *message =
        xasprintf("It did not start within its queue_timeout of %s.%s%s",
                  format_duration(rows_integer(rows, row, "timeout")).text,
                  waiting.why.message ? " " : "", waiting.why.message ? waiting.why.message : "");
    return store_query(leader->model->store, sql_fail_queued_job, NULL, err, INTEGER(leader->term),
                       INTEGER(job.key), TEXT("queue_timeout"), TEXT(message),
                       TEXT("Submit it again with a longer queue_timeout, or ask for less."));
}

static bool time_out_overdue(struct leader *leader, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query_plain(leader->model->store, sql_overdue_jobs, &rows, err))
        return false;
    for (int row = 0; row < rows_count(rows); row++)
        if (!time_out(leader, rows, row, err))
            return false;
    return true;
}

static bool lose_node(struct leader *leader, const struct model_holder *holder, int64_t key,
                      struct error *err) {
    struct model *model = leader->model;
    const struct model_node *node = keyed_find(&model->nodes, key);
    int64_t timeout = model->service->options.node_timeout;
    OWNED(drop_memory)
    char *message = node ? xasprintf("Node %s was not heard from for %s.", node->details->name,
                                     format_duration(timeout).text)
                         : xstrdup("Its node was deleted.");
    log_warning("Job %s is lost. %s", holder->id, message);
    return store_query(model->store, sql_lose_node, NULL, err, INTEGER(leader->term), INTEGER(key),
                       INTEGER(timeout), TEXT(message));
}

static bool lose_silent_nodes(struct leader *leader, struct error *err) {
    struct model *model = leader->model;
    int64_t last_lost = 0;
    for (size_t i = 0; i < model->holders.count; i++) {
        const struct model_holder *holder = model->holders.items[i];
        for (size_t run = 0; run < holder->run_count; run++) {
            int64_t key = holder->runs[run].node;
            const struct model_node *node = keyed_find(&model->nodes, key);
            if ((node && node->silence < model->service->options.node_timeout) || key == last_lost)
                continue;
            last_lost = key;
            if (!lose_node(leader, holder, key, err))
                return false;
        }
    }
    return true;
}

bool leader_keep_time(struct leader *leader, struct error *err) {
    return store_query_plain(leader->model->store, sql_end_backoffs, NULL, err) &&
           store_query_plain(leader->model->store, sql_tend_sweeps, NULL, err) &&
           time_out_overdue(leader, err) && lose_silent_nodes(leader, err);
}
