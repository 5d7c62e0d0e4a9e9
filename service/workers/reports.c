#include "service/workers/reports.h"

#include <string.h>

#include "job/fields.h"
#include "protocol/log_frames.h"
#include "service/batcher.h"
#include "service/workers/workers.h"

#define MAX_CHUNK (MIB + LOG_FRAME_MAX)
#define MAX_LOG_OFFSET (INT64_C(1) << 60)
#define MAX_WARNINGS 16
#define MAX_CODE 64
/* Several times what a job may write, since its node's way of writing JSON may be longer. */
#define MAX_DOCUMENT (512 * KIB)
#define MAX_BARRIER_VALUE (4 * KIB)

/* The chunks that no report has claimed yet. */
struct remainder {
    const char *data;
    size_t size;
};

static json_t *offsets_to_json(const struct log_offsets *offsets) {
    return json_pack("[III]", (json_int_t)offsets->of[LOG_STDOUT],
                     (json_int_t)offsets->of[LOG_STDERR], (json_int_t)offsets->of[LOG_SETUP]);
}

static bool read_offsets(const json_t *json, struct log_offsets *out) {
    for (size_t stream = 0; stream < LOG_STREAM_COUNT; stream++) {
        const json_t *offset = json_array_get(json, stream);
        out->of[stream] = json_integer_value(offset);
        if (!json_is_integer(offset) || out->of[stream] < 0 || out->of[stream] > MAX_LOG_OFFSET)
            return false;
    }
    return true;
}

static bool read_log(const json_t *log, struct remainder *chunks, json_t *item, struct error *err) {
    int64_t size = json_get_integer(log, "size");
    json_object_set_new(item, "log_size", json_integer(size));
    if (size == 0)
        return true;
    struct log_offsets offsets;
    if (size < 0 || size > MAX_CHUNK || (size_t)size > chunks->size ||
        !read_offsets(json_object_get(log, "offsets"), &offsets))
        return fail_field(err, "reports.log", "A log chunk's size or offsets are out of range.");
    json_object_set_new(item, "log_start", offsets_to_json(&offsets));

    size_t unread = (size_t)size;
    chunks->size -= unread;
    for (struct log_frame frame; log_frames_next(&chunks->data, &unread, &frame);)
        offsets.of[frame.stream] += (int64_t)frame.size;
    if (unread > 0)
        return fail_field(err, "reports.log", "A log chunk must hold whole frames.");
    json_object_set_new(item, "log_end", offsets_to_json(&offsets));
    json_object_set_new(item, "after_gap", json_boolean(json_get_bool(log, "after_gap")));
    return true;
}

static bool is_code(const char *text) {
    return text && text_is_label(text, MAX_CODE) && !strchr(text, ',');
}

static bool read_health(const json_t *health, json_t *item, struct error *err) {
    if (!json_is_object(health))
        return true;
    json_t *kept = json_object();
    json_object_set_new(item, "health", kept);
    if (json_get_bool(health, "idle"))
        json_object_set_new(kept, "idle", json_true());
    json_t *warnings = json_object_get(health, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        if (i >= MAX_WARNINGS || !is_code(json_get_text(warning, "code")) ||
            !json_get_text(warning, "message"))
            return fail_field(err, "reports.health", "A warning needs a code and a message.");
    }
    if (json_array_size(warnings) > 0)
        json_object_set(kept, "warnings", warnings);
    return true;
}

/* A job's own JSON is kept as its text and spliced into replies, so it must be JSON, on one line.
 * Its numbers may be of any size. */
static bool read_document(const json_t *holder, const char *key, json_t *item, struct error *err) {
    const char *text = json_get_text(holder, key);
    if (!text)
        return true;
    json_error_t why;
    OWNED(drop_json)
    json_t *parsed =
        json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &why);
    if (!parsed || strlen(text) > MAX_DOCUMENT)
        return fail_field(err, "reports", "A job's %s must be JSON of a bounded size.", key);
    OWNED(drop_memory) char *line = xstrdup(text);
    for (char *c = line; (c = strpbrk(c, "\r\n"));)
        *c = ' ';
    json_object_set_new(item, key, json_string(line));
    return true;
}

static bool read_barrier(const json_t *barrier, json_t *item, struct error *err) {
    if (!json_is_object(barrier))
        return true;
    int64_t step = json_get_integer(barrier, "step");
    json_t *value = json_object_get(barrier, "value");
    if (step < 1 || step > INT32_MAX ||
        json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) > MAX_BARRIER_VALUE)
        return fail_field(err, "reports.barrier", "A barrier needs a step, and a short value.");
    json_object_set_new(item, "step", json_integer(step));
    json_object_set(item, "step_value", value);
    return true;
}

static bool read_end(const json_t *end, json_t *item, struct error *err) {
    if (!read_document(end, "result", item, err))
        return false;
    double ago = json_number_value(json_object_get(end, "ago"));
    json_object_set_new(item, "ended_ago",
                        json_integer(ago > 0 && ago < 1e9 ? (json_int_t)(ago * SECOND) : 0));
    json_object_set_new(item, "ends", json_boolean(json_is_object(end)));
    json_t *exit_code = json_object_get(end, "exit_code");
    if (json_is_integer(exit_code))
        json_object_set_new(item, "exit_code", json_integer(json_integer_value(exit_code) & 0xff));
    if (is_code(json_get_text(end, "signal")))
        json_object_set(item, "signal", json_object_get(end, "signal"));

    const json_t *failure = field_get((struct section){end, ""}, "failure");
    if (!failure)
        return true;
    const char *kind = json_get_text(failure, "kind"), *message = json_get_text(failure, "message");
    if (!is_code(kind) || !message)
        return fail_field(err, "reports.end", "A failure needs a kind and a message.");
    json_object_set_new(item, "failure",
                        json_pack("{ss ss ss? ss? si}", "kind", kind, "message", message, "hint",
                                  json_get_text(failure, "hint"), "log_tail",
                                  json_get_text(failure, "log_tail"), "rank", 0));
    return true;
}

static void read_usage(const json_t *usage, json_t *item) {
    if (json_is_object(usage))
        json_object_set_new(item, "usage",
                            json_pack("{sf sI}", "cpu_seconds",
                                      json_number_value(json_object_get(usage, "cpu_seconds")),
                                      "peak_memory",
                                      (json_int_t)json_get_integer(usage, "peak_memory")));
}

bool reports_parse(const char *body, size_t size, int64_t max_log, struct reports *out,
                   struct error *err) {
    const char *newline = memchr(body, '\n', size);
    size_t line_size = newline ? (size_t)(newline - body) + 1 : size;
    OWNED(drop_json) json_t *message = NULL;
    struct sender sender;
    if (!json_parse(body, line_size, &message, err) || !sender_parse(message, &sender, err))
        return false;

    struct remainder chunks = {body + line_size, size - line_size};
    OWNED(drop_json) json_t *items = json_array();
    size_t index;
    const json_t *report;
    json_array_foreach (json_object_get(message, "reports"), index, report) {
        json_t *item = json_pack(
            "{sI ss sI sb sI}", "run", (json_int_t)json_get_integer(report, "run"), "session",
            sender.session.hex, "clock", (json_int_t)json_get_integer(message, "clock"), "running",
            json_get_bool(report, "running"), "max_log", (json_int_t)max_log);
        json_array_append_new(items, item);
        read_usage(json_object_get(report, "usage"), item);
        if (!read_log(json_object_get(report, "log"), &chunks, item, err) ||
            !read_health(json_object_get(report, "health"), item, err) ||
            !read_document(report, "progress", item, err) ||
            !read_barrier(json_object_get(report, "barrier"), item, err) ||
            !read_end(json_object_get(report, "end"), item, err))
            return false;
    }
    if (chunks.size > 0)
        return fail_field(err, "reports", "The body has more bytes than its reports account for.");
    *out = (struct reports){TAKE(items), body + line_size, size - line_size};
    return true;
}

void reports_clear(struct reports *reports) {
    json_decref(TAKE(reports->items));
}

static bool store_reports(struct service *service, const struct reports *reports, bool bulky,
                          struct rows **out, struct error *err) {
    OWNED(drop_memory) char *json = json_to_text(reports->items);
    if (bulky)
        return store_query(service->transfers, sql_report_runs, out, err, TEXT(json),
                           BYTES(reports->chunks, reports->chunks_size));
    json[strlen(json) - 1] = '\0';
    struct batch_items items = {json + 1, (int)json_array_size(reports->items), reports->chunks,
                                reports->chunks_size};
    return batcher_run(service->reports, &items, out, err);
}

bool reports_apply(struct service *service, const struct reports *reports, bool bulky,
                   json_t **reply, struct error *err) {
    size_t count = json_array_size(reports->items);
    OWNED(drop_rows) struct rows *rows = NULL;
    if (count > 0 && !store_reports(service, reports, bulky, &rows, err))
        return false;
    json_t *runs = json_array();
    for (int i = 0; i < (int)count; i++)
        json_array_append_new(
            runs, json_pack("{sO sI sb}", "run",
                            json_object_get(json_array_get(reports->items, (size_t)i), "run"),
                            "log_position", (json_int_t)rows_integer(rows, i, "log_position"),
                            "ended", rows_bool(rows, i, "ended")));
    *reply = json_pack("{so}", "runs", runs);
    return true;
}
