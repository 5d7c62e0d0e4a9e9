/* Brings the stored warnings in line with those that hold. A placed job's are shown as stored. A
 * queued job's are shown from the plan, and stored for their events and for lists; a long queue is
 * gone through a part at a time. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "server/leader.h"
#include "service/waiting.h"

#define QUEUED_JOBS_A_SWEEP 1000

struct sweep {
    struct model *model;
    json_t *wanted;  /* Of placed jobs: {JOB: {CODE: {"message", "hint"}}}. */
    json_t *changes; /* As change_warnings() takes them. */
};

static void sweep_clear(struct sweep *sweep) {
    json_decref(sweep->wanted);
    json_decref(sweep->changes);
}

struct subject {
    int64_t job, attempt;
    bool placed;
};

/* With no message, it clears the warning. */
static void change(struct sweep *sweep, struct subject subject, const char *code,
                   const char *message, const char *hint) {
    json_array_append_new(
        sweep->changes, json_pack("{sI sI sb ss so so}", "job", (json_int_t)subject.job, "attempt",
                                  (json_int_t)subject.attempt, "placed", subject.placed, "code",
                                  code, "message", json_text(message), "hint", json_text(hint)));
}

static void sweep_queued_job(struct sweep *sweep, const struct rows *rows, int row) {
    struct job_record job = {.key = rows_integer(rows, row, "job"),
                             .shape = rows_integer(rows, row, "shape"),
                             .id = rows_text(rows, row, "id"),
                             .since = rows_integer(rows, row, "since")};
    OWNED(waiting_clear) struct waiting waiting = {0};
    if (rows_bool(rows, row, "ready") &&
        !waiting_explain(sweep->model->service, &job, rows_text(rows, row, "owner"), &waiting))
        return;

    struct subject subject = {job.key, rows_integer(rows, row, "attempt"), false};
    const struct warning *holds = &waiting.warning;
    OWNED(strings_clear) struct strings announced = {0};
    if (!rows_is_null(rows, row, "codes"))
        strings_split(&announced, rows_text(rows, row, "codes"), ',');
    for (size_t i = 0; i < announced.count; i++)
        if (!text_equal(announced.items[i], holds->code))
            change(sweep, subject, announced.items[i], NULL, NULL);
    if (holds->code && !strings_contain(&announced, holds->code))
        change(sweep, subject, holds->code, holds->message, holds->hint);
}

static struct short_text job_key_text(int64_t job) {
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%" PRId64, job);
    return text;
}

/* The first to be wanted under a code stays. */
static void want(struct sweep *sweep, int64_t job, const char *code, const char *message,
                 const char *hint) {
    struct short_text key = job_key_text(job);
    json_t *warnings = json_object_get(sweep->wanted, key.text);
    if (!warnings)
        json_object_set_new(sweep->wanted, key.text, warnings = json_object());
    if (!json_object_get(warnings, code))
        json_object_set_new(
            warnings, code,
            json_pack("{so so}", "message", json_text(message), "hint", json_text(hint)));
}

static void want_reported(struct sweep *sweep, const struct rows *rows) {
    for (int row = 0; row < rows_count(rows); row++) {
        const char *text = rows_text(rows, row, "health");
        OWNED(drop_json) json_t *health = text ? json_loads(text, 0, NULL) : NULL;
        size_t index;
        const json_t *warning;
        json_array_foreach (json_object_get(health, "warnings"), index, warning)
            want(sweep, rows_integer(rows, row, "job"), json_get_text(warning, "code"),
                 json_get_text(warning, "message"), json_get_text(warning, "hint"));
    }
}

static void want_unreachable(struct sweep *sweep, const struct model_holder *holder) {
    const struct service *service = sweep->model->service;
    const struct model_node *node = keyed_find(&sweep->model->nodes, holder->node);
    if (!node || (!node->departed && node->silence < service_silence_limit(service)))
        return;
    OWNED(drop_memory)
    char *message =
        xasprintf("The worker on its node, %s, %s; the job may still be running there.",
                  node->details->name, node->departed ? "has been stopped" : "is not heard from");
    OWNED(drop_memory)
    char *hint =
        xasprintf("Unless the worker is back within %s of its last word, the attempt is lost.",
                  format_duration(service->options.node_timeout).text);
    want(sweep, holder->job, "node_unreachable", message, hint);
}

static void want_of_ancestors(struct sweep *sweep, const struct shape *shape, const char *id,
                              const char *code, const char *message, const char *hint) {
    for (size_t i = 0; i < shape->ancestor_count; i++) {
        OWNED(drop_memory)
        char *told = xasprintf("Its %s %.8s: %s", i == 0 ? "child" : "descendant", id, message);
        want(sweep, shape->ancestors[i], code, told, hint);
    }
}

static void pass_up_from_holder(struct sweep *sweep, const struct model_holder *holder) {
    static const char *const hangs[] = {"stalled", "slow_setup", "node_unreachable"};
    const json_t *warnings = json_object_get(sweep->wanted, job_key_text(holder->job).text);
    for (size_t i = 0; i < COUNT_OF(hangs); i++) {
        const json_t *warning = json_object_get(warnings, hangs[i]);
        if (warning)
            want_of_ancestors(sweep, &holder->shape->shape, holder->id, hangs[i],
                              json_get_text(warning, "message"), json_get_text(warning, "hint"));
    }
}

static void pass_up_from_group(struct sweep *sweep, const struct snapshot_group *group) {
    if (group->shape->ancestor_count == 0)
        return;
    const struct snapshot_head *head = &group->heads[group->head_count - 1];
    struct job_record job = {.key = head->job, .shape = group->id, .id = head->id};
    OWNED(waiting_clear) struct waiting waiting = {0};
    if (waiting_explain(sweep->model->service, &job, group->shape->owner, &waiting) &&
        wait_reason_is_hang(waiting.why.reason))
        want_of_ancestors(sweep, group->shape, job.id, waiting.reason, waiting.why.message,
                          waiting.why.hint);
}

/* Ancestors have lower keys, so going upwards passes on only each job's own warnings. */
static void want_of_placed(struct sweep *sweep, const struct rows *rows,
                           const struct snapshot *snapshot) {
    const struct keyed_list *holders = &sweep->model->holders;
    want_reported(sweep, rows);
    for (size_t i = 0; i < holders->count; i++) {
        want_unreachable(sweep, holders->items[i]);
        pass_up_from_holder(sweep, holders->items[i]);
    }
    for (size_t i = 0; i < snapshot->group_count; i++)
        pass_up_from_group(sweep, &snapshot->groups[i]);
}

static void compare_placed(struct sweep *sweep, const struct model_holder *holder,
                           json_t *announced) {
    struct subject subject = {holder->job, holder->attempt, true};
    json_t *wanted = json_object_get(sweep->wanted, job_key_text(holder->job).text), *value;
    const char *code;
    json_object_foreach (announced, code, value)
        if (!json_object_get(wanted, code))
            change(sweep, subject, code, NULL, NULL);
    json_object_foreach (wanted, code, value)
        if (!text_equal(json_get_text(announced, code), json_get_text(value, "message")))
            change(sweep, subject, code, json_get_text(value, "message"),
                   json_get_text(value, "hint"));
}

static void sweep_placed(struct sweep *sweep, const struct rows *rows) {
    int row = 0; /* Both are in the order of their keys. */
    for (size_t i = 0; i < sweep->model->holders.count; i++) {
        const struct model_holder *holder = sweep->model->holders.items[i];
        while (row < rows_count(rows) && rows_integer(rows, row, "job") < holder->job)
            row++;
        const char *text = rows_integer(rows, row, "job") == holder->job
                               ? rows_text(rows, row, "announced")
                               : NULL;
        OWNED(drop_json) json_t *announced = text ? json_loads(text, 0, NULL) : NULL;
        compare_placed(sweep, holder, announced);
    }
}

bool leader_sweep_warnings(struct leader *leader, const struct board_view *view,
                           struct error *err) {
    struct store *store = leader->model->store;
    OWNED(drop_rows) struct rows *queued = NULL, *placed = NULL;
    if (!store_query(store, sql_queued_warnings, &queued, err, INTEGER(leader->sweep_cursor),
                     INTEGER(QUEUED_JOBS_A_SWEEP)) ||
        !store_query_plain(store, sql_placed_warnings, &placed, err))
        return false;
    /* Past the last row, that is 0: the next sweep starts over. */
    leader->sweep_cursor = rows_integer(queued, QUEUED_JOBS_A_SWEEP - 1, "job");

    OWNED(sweep_clear) struct sweep sweep = {leader->model, json_object(), json_array()};
    for (int row = 0; row < rows_count(queued); row++)
        sweep_queued_job(&sweep, queued, row);
    want_of_placed(&sweep, placed, &view->snapshot);
    sweep_placed(&sweep, placed);
    if (json_array_size(sweep.changes) == 0)
        return true;
    OWNED(drop_memory) char *changes = json_to_text(sweep.changes);
    return store_query(store, sql_change_warnings, NULL, err, INTEGER(leader->term), TEXT(changes));
}
