/* Brings the stored warnings in line with those that hold. A placed job's are shown as stored. A
 * queued job's are shown from the plan, and stored for their events and for lists; a long queue is
 * gone through a part at a time. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "server/scheduler/leader.h"
#include "service/jobs/waiting.h"

#define QUEUED_JOBS_A_REVIEW 1000

struct review {
    struct model *model;
    json_t *wanted;  /* Of placed jobs: {JOB: {CODE: {"message", "hint"}}}. */
    json_t *changes; /* As change_warnings() takes them. */
};

static void review_clear(struct review *review) {
    json_decref(review->wanted);
    json_decref(review->changes);
}

struct subject {
    int64_t job, attempt;
    bool placed;
};

/* With no message, it clears the warning. */
static void change(struct review *review, struct subject subject, const char *code,
                   const char *message, const char *hint) {
    json_array_append_new(
        review->changes, json_pack("{sI sI sb ss so so}", "job", (json_int_t)subject.job, "attempt",
                                   (json_int_t)subject.attempt, "placed", subject.placed, "code",
                                   code, "message", json_text(message), "hint", json_text(hint)));
}

static void review_queued_job(struct review *review, const struct rows *rows, int row) {
    struct job_record job = {.key = rows_integer(rows, row, "job"),
                             .shape = rows_integer(rows, row, "shape"),
                             .id = rows_text(rows, row, "id"),
                             .since = rows_integer(rows, row, "since")};
    OWNED(waiting_clear) struct waiting waiting = {0};
    if (rows_bool(rows, row, "ready") &&
        !waiting_explain(review->model->service, &job, rows_text(rows, row, "owner"), &waiting))
        return;

    struct subject subject = {job.key, rows_integer(rows, row, "attempt"), false};
    const struct warning *holds = &waiting.warning;
    OWNED(strings_clear) struct strings announced = {0};
    if (!rows_is_null(rows, row, "codes"))
        strings_split(&announced, rows_text(rows, row, "codes"), ',');
    for (size_t i = 0; i < announced.count; i++)
        if (!text_equal(announced.items[i], holds->code))
            change(review, subject, announced.items[i], NULL, NULL);
    if (holds->code && !strings_contain(&announced, holds->code))
        change(review, subject, holds->code, holds->message, holds->hint);
}

static struct short_text job_key_text(int64_t job) {
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%" PRId64, job);
    return text;
}

/* The first to be wanted under a code stays. */
static void want(struct review *review, int64_t job, const char *code, const char *message,
                 const char *hint) {
    struct short_text key = job_key_text(job);
    json_t *warnings = json_object_get(review->wanted, key.text);
    if (!warnings)
        json_object_set_new(review->wanted, key.text, warnings = json_object());
    if (!json_object_get(warnings, code))
        json_object_set_new(
            warnings, code,
            json_pack("{so so}", "message", json_text(message), "hint", json_text(hint)));
}

static void want_reported(struct review *review, const struct rows *rows) {
    for (int row = 0; row < rows_count(rows); row++) {
        const char *text = rows_text(rows, row, "health");
        OWNED(drop_json) json_t *health = text ? json_loads(text, 0, NULL) : NULL;
        size_t index;
        const json_t *warning;
        json_array_foreach (json_object_get(health, "warnings"), index, warning)
            want(review, rows_integer(rows, row, "job"), json_get_text(warning, "code"),
                 json_get_text(warning, "message"), json_get_text(warning, "hint"));
    }
}

static void want_unreachable(struct review *review, int64_t job, int64_t node_key) {
    const struct service *service = review->model->service;
    const struct model_node *node = keyed_find(&review->model->nodes, node_key);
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
    want(review, job, "node_unreachable", message, hint);
}

static void want_of_ancestors(struct review *review, const struct shape *shape, const char *id,
                              const char *code, const char *message, const char *hint) {
    for (size_t i = 0; i < shape->ancestor_count; i++) {
        OWNED(drop_memory)
        char *told = xasprintf("Its %s %.8s: %s", i == 0 ? "child" : "descendant", id, message);
        want(review, shape->ancestors[i], code, told, hint);
    }
}

static void pass_up_from_holder(struct review *review, const struct model_holder *holder) {
    static const char *const hangs[] = {"stalled", "slow_setup", "node_unreachable",
                                        "starved_inside", "ranks_isolated"};
    const json_t *warnings = json_object_get(review->wanted, job_key_text(holder->job).text);
    for (size_t i = 0; i < COUNT_OF(hangs); i++) {
        const json_t *warning = json_object_get(warnings, hangs[i]);
        if (warning)
            want_of_ancestors(review, &holder->shape->shape, holder->id, hangs[i],
                              json_get_text(warning, "message"), json_get_text(warning, "hint"));
    }
}

static void pass_up_from_group(struct review *review, const struct snapshot_group *group) {
    if (group->shape->ancestor_count == 0)
        return;
    const struct snapshot_head *head = &group->heads[group->head_count - 1];
    struct job_record job = {.key = head->job, .shape = group->id, .id = head->id};
    OWNED(waiting_clear) struct waiting waiting = {0};
    if (waiting_explain(review->model->service, &job, group->shape->owner, &waiting) &&
        wait_reasons[waiting.why.reason].hang)
        want_of_ancestors(review, group->shape, job.id, waiting.reason, waiting.why.message,
                          waiting.why.hint);
}

/* Ancestors have lower keys, so going upwards passes on only each job's own warnings. */
static void want_of_placed(struct review *review, const struct rows *rows,
                           const struct snapshot *snapshot) {
    const struct keyed_list *holders = &review->model->holders;
    want_reported(review, rows);
    for (size_t i = 0; i < holders->count; i++) {
        const struct model_holder *holder = holders->items[i];
        for (size_t run = 0; run < holder->run_count; run++)
            want_unreachable(review, holder->job, holder->runs[run].node);
        pass_up_from_holder(review, holder);
    }
    for (size_t i = 0; i < snapshot->group_count; i++)
        pass_up_from_group(review, &snapshot->groups[i]);
}

static void compare_placed(struct review *review, struct subject subject, const char *stored) {
    OWNED(drop_json) json_t *announced = stored ? json_loads(stored, 0, NULL) : NULL;
    json_t *wanted = json_object_get(review->wanted, job_key_text(subject.job).text), *value;
    const char *code;
    json_object_foreach (announced, code, value)
        if (!json_object_get(wanted, code))
            change(review, subject, code, NULL, NULL);
    json_object_foreach (wanted, code, value)
        if (!text_equal(json_get_text(announced, code), json_get_text(value, "message")))
            change(review, subject, code, json_get_text(value, "message"),
                   json_get_text(value, "hint"));
}

static void review_placed(struct review *review, const struct rows *rows) {
    int row = 0; /* Both are in the order of their keys. */
    for (size_t i = 0; i < review->model->holders.count; i++) {
        const struct model_holder *holder = review->model->holders.items[i];
        while (row < rows_count(rows) && rows_integer(rows, row, "job") < holder->job)
            row++;
        const char *text = rows_integer(rows, row, "job") == holder->job
                               ? rows_text(rows, row, "announced")
                               : NULL;
        compare_placed(review, (struct subject){holder->job, holder->attempt, true}, text);
    }
    for (row = 0; row < rows_count(rows); row++)
        if (rows_bool(rows, row, "is_sweep"))
            compare_placed(review, (struct subject){rows_integer(rows, row, "job"), 0, true},
                           rows_text(rows, row, "announced"));
}

bool leader_review_warnings(struct leader *leader, const struct scheduler_view *view,
                            struct error *err) {
    struct store *store = leader->model->store;
    OWNED(drop_rows) struct rows *queued = NULL, *placed = NULL;
    if (!store_query(store, sql_queued_warnings, &queued, err, INTEGER(leader->review_cursor),
                     INTEGER(QUEUED_JOBS_A_REVIEW)) ||
        !store_query_plain(store, sql_placed_warnings, &placed, err))
        return false;
    /* Past the last row, that is 0: the next review starts over. */
    leader->review_cursor = rows_integer(queued, QUEUED_JOBS_A_REVIEW - 1, "job");

    OWNED(review_clear) struct review review = {leader->model, json_object(), json_array()};
    for (int row = 0; row < rows_count(queued); row++)
        review_queued_job(&review, queued, row);
    want_of_placed(&review, placed, &view->snapshot);
    review_placed(&review, placed);
    if (json_array_size(review.changes) == 0)
        return true;
    OWNED(drop_memory) char *changes = json_to_text(review.changes);
    return store_query(store, sql_change_warnings, NULL, err, INTEGER(leader->term), TEXT(changes));
}
