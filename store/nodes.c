#include "store/nodes.h"

#include <inttypes.h>

#include "base/map.h"
#include "store/query.h"

bool store_join_node(struct store *store, const struct node_join *join, int64_t silence,
                     int64_t *node, struct error *err) {
    const struct node_status *status = join->status;
    return query_integer(store,
                         SQL(join_node, TEXT(join->name), TEXT(join->identity), TEXT(join->session),
                             TEXT(join->address), TEXT(join->version), JSON(join->inventory),
                             TEXT(status->place), INTEGER(join->waited), TEXT(join->neighbours),
                             TEXT(status->trouble), JSON(status->problems),
                             KEYS(status->runs, status->run_count),
                             KEYS(status->run_ids, status->run_count), INTEGER(silence),
                             JSON(status->data), KEY_OR_NULL(join->checkpoint_root)),
                         node, err);
}

bool store_note_conflict(struct store *store, const char *name, const char *why,
                         struct error *err) {
    return query_run(store, SQL(note_conflict, TEXT(name), TEXT(why)), err);
}

bool store_leave_node(struct store *store, int64_t node, const char *session, bool if_idle,
                      struct error *err) {
    return query_run(store, SQL(leave_node, INTEGER(node), TEXT(session), BOOLEAN(if_idle)), err);
}

bool store_drain_node(struct store *store, struct actor by, const char *name, bool drain,
                      int64_t gpu, struct error *err) {
    return query_run(store, SQL(drain_node, TEXT(name), BOOLEAN(drain), INTEGER(gpu), ACTOR(by)),
                     err);
}

bool store_empty_node(struct store *store, struct actor by, const char *name, int64_t gpu,
                      char **json, struct error *err) {
    return query_text(store, SQL(empty_node, TEXT(name), INTEGER(gpu), ACTOR(by)), json, err);
}

bool store_delete_node(struct store *store, struct actor by, const char *name, int64_t silence,
                       struct error *err) {
    return query_run(store, SQL(delete_node, TEXT(name), INTEGER(silence), ACTOR(by)), err);
}

bool store_agree_on_lock(struct store *store, int64_t job, const char *request,
                         const json_t *proposal, int64_t ttl, char **out, struct error *err) {
    return query_text(store,
                      SQL(agree_on_lock, INTEGER(job), TEXT(request), JSON(proposal), INTEGER(ttl)),
                      out, err);
}

static const struct columns run_columns = {
    COLUMNS(open_run, COLUMN(open_run, run), COLUMN(open_run, id), COLUMN(open_run, unknown),
            COLUMN(open_run, revision), COLUMN(open_run, stop), COLUMN(open_run, time_limit),
            COLUMN(open_run, barrier), COLUMN(open_run, job_id), COLUMN(open_run, owner),
            COLUMN(open_run, account), COLUMN(open_run, checkpoint), COLUMN(open_run, spec),
            COLUMN(open_run, params), COLUMN(open_run, sealed_for), COLUMN(open_run, attempt),
            COLUMN(open_run, rank), COLUMN(open_run, gpus), COLUMN(open_run, index),
            COLUMN(open_run, secrets), COLUMN(open_run, checkpoint_history),
            COLUMN(open_run, gang_saves), COLUMN(open_run, may_hold), COLUMN(open_run, warn_for),
            COLUMN(open_run, stream), COLUMN(open_run, stacks), COLUMN(open_run, stall_after))};

struct ack_row {
    int64_t run, log_position, curves_position, growth;
    bool ended;
};

static const struct columns ack_columns = {
    COLUMNS(ack_row, COLUMN(ack_row, run), COLUMN(ack_row, log_position), COLUMN(ack_row, ended),
            COLUMN(ack_row, curves_position), COLUMN(ack_row, growth))};

bool store_poll_node(struct store *store, const struct node_poll *poll, int64_t heartbeat,
                     int64_t patience, struct open_runs *out, struct error *err) {
    const struct node_status *status = poll->status;
    return query_all(store,
                     SQL(poll_node, INTEGER(poll->node), TEXT(poll->session), TEXT(status->place),
                         KEYS(status->runs, status->run_count),
                         KEYS(status->run_ids, status->run_count), TEXT(status->job_ids),
                         INTEGER(poll->clock), TEXT(status->trouble), JSON(status->problems),
                         BOOLEAN(poll->is_fresh), INTEGER(heartbeat), INTEGER(patience),
                         INTEGER(poll->free_disk), INTEGER(poll->time), JSON(status->data),
                         KEYS(poll->heard.items, poll->heard.count)),
                     &run_columns, out, err);
}

static void add_offsets(struct buffer *out, const char *key, const struct log_offsets *offsets) {
    buffer_printf(out, ",\"%s\":\"{%" PRId64 ",%" PRId64 ",%" PRId64 "}\"", key,
                  offsets->of[LOG_STDOUT], offsets->of[LOG_STDERR], offsets->of[LOG_SETUP]);
}

static void add_log(struct buffer *out, const struct report_log *log, struct buffer *chunks) {
    add_offsets(out, "log_start", &log->start);
    add_offsets(out, "log_end", &log->end);
    member_add_integer(out, "log_size", log->size);
    member_add_integer(out, "chunk_at", (int64_t)chunks->size);
    member_add_json(out, "after_gap", log->after_gap ? "true" : NULL);
    buffer_add(chunks, log->data, (size_t)log->size);
}

static void add_curves(struct buffer *out, const struct run_report *report) {
    member_add_integer(out, "curves_from", report->curves_from);
    member_add_integer(out, "curves_to", report->curves_to);
    for (size_t i = 0; i < report->curves.count; i++) {
        if (i == 0)
            member_add_json(out, "curves", "[");
        message_encode(&curve_piece_message, &report->curves.items[i], out);
        buffer_add_byte(out, i + 1 < report->curves.count ? ',' : ']');
    }
}

static void add_end(struct buffer *out, const char *key, const struct run_end *end) {
    member_add_json(out, key, "true");
    member_add_integer(out, "ended_ago", end->ago);
    if (end->log_position)
        member_add_integer(out, "log_sent", end->log_position);
    member_add_text(out, "signal", end->signal);
    member_add_text(out, "result", end->result);
    if (end->exit_code.present)
        member_add_integer(out, "exit_code", end->exit_code.value);
    const struct integers *unmatched = &end->unmatched_outputs;
    if (unmatched->count || end->dropped_outputs) {
        member_add_json(out, "unmatched_outputs", "[");
        for (size_t i = 0; i < unmatched->count; i++)
            buffer_printf(out, "%s%lld", i ? "," : "", (long long)unmatched->items[i]);
        buffer_add_byte(out, ']');
    }
    member_add_text(out, "dropped_outputs", end->dropped_outputs);
    member_add_json(out, "worked_alone", end->worked_alone ? "true" : NULL);
    if (end->unkept_files) {
        member_add_json(out, "unkept_files", "");
        message_encode(&unkept_files_message, end->unkept_files, out);
    }
    if (end->failure) {
        member_add_json(out, "failure", "");
        message_encode(&run_failure_message, end->failure, out);
        buffer_truncate(out, out->size - 1);
        buffer_add_text(out, ",\"rank\":0}");
    }
}

/* As the type `report` of routines/reporting.sql. */
static void add_report(struct buffer *out, const struct sent_report *sent, struct buffer *chunks) {
    const struct run_report *report = sent->report;
    buffer_add_text(out, out->size ? ",{\"run\":" : "[{\"run\":");
    buffer_add_integer(out, report->run);
    member_add_integer(out, "id", report->id);
    member_add_integer(out, "node", sent->node);
    member_add_text(out, "session", sent->session);
    member_add_integer(out, "clock", sent->clock);
    member_add_json(out, "running", report->running ? "true" : NULL);
    member_add_text(out, "progress", report->progress);
    if (report->log)
        add_log(out, report->log, chunks);
    if (report->usage) {
        member_add_json(out, "usage", "");
        message_encode(&run_usage_message, report->usage, out);
    }
    if (report->gpu_use) {
        member_add_json(out, "gpu_use", "");
        message_encode(&gpu_reading_message, report->gpu_use, out);
    }
    if (report->health) {
        bool says_something =
            report->health->idle || report->health->still || report->health->warnings.count > 0;
        member_add_json(out, "health", says_something ? "" : "{}");
        if (says_something)
            message_encode(&run_health_message, report->health, out);
    }
    for (size_t i = 0; i < report->stacks.count; i++) {
        if (i == 0)
            member_add_json(out, "stacks", "[");
        message_encode(&stack_take_message, &report->stacks.items[i], out);
        buffer_add_byte(out, i + 1 < report->stacks.count ? ',' : ']');
    }
    if (report->curves_to || report->curves.count)
        add_curves(out, report);
    if (report->barrier) {
        member_add_integer(out, "step", report->barrier->step);
        member_add_json(out, "step_value", report->barrier->value);
    }
    if (report->end)
        add_end(out, "ends", report->end);
    else if (report->held)
        add_end(out, "holds", report->held);
    buffer_add_byte(out, '}');
}

/* How many of the first reports are of distinct runs. A worker repeats a request that is slow. */
static size_t count_distinct(const struct sent_report *reports, size_t count) {
    struct map seen = {0};
    size_t distinct = 0;
    while (distinct < count &&
           !map_put(&seen, &reports[distinct].report->run, sizeof(int64_t), &seen))
        distinct++;
    map_clear(&seen, NULL);
    return distinct;
}

bool store_report_runs(struct store *store, const struct sent_report *reports, size_t count,
                       struct log_limits limits, int64_t *growth, struct error *err) {
    for (size_t taken; count > 0; reports += taken, count -= taken) {
        taken = count_distinct(reports, count);
        OWNED(buffer_clear) struct buffer json = {0}, chunks = {0};
        for (size_t i = 0; i < taken; i++)
            add_report(&json, &reports[i], &chunks);
        buffer_add_byte(&json, ']');
        OWNED(records_clear) RECORDS(, struct ack_row) acks = {0};
        if (!query_all(store,
                       SQL(report_runs, TEXT(json.data), BYTES(buffer_text(&chunks), chunks.size),
                           KEY_OR_NULL(limits.max_log),
                           limits.room.present ? INTEGER(limits.room.value) : TEXT(NULL)),
                       &ack_columns, &acks, err))
            return false;
        for (size_t i = 0; i < taken; i++)
            *reports[i].ack = (struct report_ack){.run = acks.items[i].run,
                                                  .log_position = acks.items[i].log_position,
                                                  .curves_position = acks.items[i].curves_position,
                                                  .ended = acks.items[i].ended};
        *growth += acks.items->growth;
    }
    return true;
}
