#include "protocol/report.h"

#include <string.h>

#include "job/fields.h"
#include "job/spec.h"

#define MAX_IDENTITY 128
#define MAX_CHUNK (MIB + LOG_FRAME_MAX)
#define MAX_LOG_OFFSET (INT64_C(1) << 60)
#define MAX_WARNINGS 16
#define MAX_CODE 64
/* Several times what a job may write, since its node's way of writing JSON may be longer. */
#define MAX_DOCUMENT (512 * KIB)
#define MAX_BARRIER_VALUE (4 * KIB)
#define MAX_AGO (1000000000 * SECOND)

/* clang-format off */
const struct message_type run_usage_message = {MESSAGE(run_usage,
    {FIELD_AS(run_usage, cpu_time, "cpu_seconds"), FIELD_THOUSANDTHS, OPTIONAL},
    {FIELD(run_usage, peak_memory), FIELD_INTEGER, OPTIONAL})};

const struct message_type gpu_reading_message = {MESSAGE(gpu_reading,
    {FIELD(gpu_reading, meter), FIELD_INTEGER, OPTIONAL},
    {FIELD_AS(gpu_reading, measured, "measured_seconds"), FIELD_THOUSANDTHS, OPTIONAL},
    {FIELD_AS(gpu_reading, busy, "busy_seconds"), FIELD_THOUSANDTHS, OPTIONAL})};

const struct message_type run_warning_message = {MESSAGE(run_warning,
    {FIELD(run_warning, code), FIELD_TEXT, REQUIRED},
    {FIELD(run_warning, message), FIELD_TEXT, REQUIRED},
    {FIELD(run_warning, hint), FIELD_TEXT, OPTIONAL}),
    "reports.health", "A warning needs a code and a message."};

const struct message_type run_failure_message = {MESSAGE(run_failure,
    {FIELD(run_failure, kind), FIELD_TEXT, REQUIRED},
    {FIELD(run_failure, message), FIELD_TEXT, REQUIRED},
    {FIELD(run_failure, hint), FIELD_TEXT, OPTIONAL},
    {FIELD(run_failure, log_tail), FIELD_TEXT, OPTIONAL}),
    "reports.end", "A failure needs a kind and a message."};

const struct message_type run_health_message = {MESSAGE(run_health,
    {FIELD(run_health, idle), FIELD_BOOL, OPTIONAL},
    {FIELD(run_health, still), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(run_health, news_at), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(run_health, warnings), FIELD_MESSAGES, OPTIONAL, &run_warning_message})};

const struct message_type barrier_arrival_message = {MESSAGE(barrier_arrival,
    {FIELD(barrier_arrival, step), FIELD_INTEGER, REQUIRED},
    {FIELD(barrier_arrival, value), FIELD_JSON_TEXT, OPTIONAL}),
    "reports.barrier", "A barrier needs a step, and a short value."};

const struct message_type unkept_files_message = {MESSAGE(unkept_files,
    {FIELD(unkept_files, count), FIELD_INTEGER, OPTIONAL},
    {FIELD(unkept_files, size), FIELD_INTEGER, OPTIONAL},
    {FIELD(unkept_files, partial), FIELD_BOOL, OPTIONAL},
    {FIELD(unkept_files, paths), FIELD_STRINGS, OPTIONAL},
    {FIELD(unkept_files, globs), FIELD_STRINGS, OPTIONAL})};

const struct message_type run_end_message = {MESSAGE(run_end,
    {FIELD(run_end, exit_code), FIELD_OPTIONAL_INTEGER, OPTIONAL},
    {FIELD(run_end, signal), FIELD_TEXT, OPTIONAL},
    {FIELD(run_end, failure), FIELD_MESSAGE, OPTIONAL, &run_failure_message},
    {FIELD(run_end, result), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(run_end, dropped_outputs), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(run_end, unmatched_outputs), FIELD_INTEGERS, OMIT_EMPTY},
    {FIELD(run_end, unkept_files), FIELD_MESSAGE, OMIT_EMPTY, &unkept_files_message},
    {FIELD(run_end, worked_alone), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(run_end, log_position), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(run_end, ago), FIELD_THOUSANDTHS, OMIT_EMPTY})};

static const struct message_type report_log_message = {MESSAGE(report_log,
    {FIELD_AS(report_log, start, "offsets"), FIELD_LOG_OFFSETS, REQUIRED},
    {FIELD(report_log, size), FIELD_INTEGER, OPTIONAL},
    {FIELD(report_log, after_gap), FIELD_BOOL, OPTIONAL}),
    "reports.log", "A log chunk's size or offsets are out of range."};

static const struct message_type run_report_message = {MESSAGE(run_report,
    {FIELD(run_report, run), FIELD_INTEGER, REQUIRED},
    {FIELD(run_report, id), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(run_report, running), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(run_report, log), FIELD_MESSAGE, OMIT_EMPTY, &report_log_message},
    {FIELD(run_report, usage), FIELD_MESSAGE, OMIT_EMPTY, &run_usage_message},
    {FIELD(run_report, gpu_use), FIELD_MESSAGE, OMIT_EMPTY, &gpu_reading_message},
    {FIELD(run_report, progress), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(run_report, barrier), FIELD_MESSAGE, OMIT_EMPTY, &barrier_arrival_message},
    {FIELD(run_report, health), FIELD_MESSAGE, OMIT_EMPTY, &run_health_message},
    {FIELD(run_report, stacks), FIELD_MESSAGES, OMIT_EMPTY, &stack_take_message},
    {FIELD(run_report, curves), FIELD_MESSAGES, OMIT_EMPTY, &curve_piece_message},
    {FIELD(run_report, curves_from), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(run_report, curves_to), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(run_report, held), FIELD_MESSAGE, OMIT_EMPTY, &run_end_message},
    {FIELD(run_report, end), FIELD_MESSAGE, OMIT_EMPTY, &run_end_message})};

static const struct message_type report_request_message = {MESSAGE(report_request,
    {FIELD(report_request, node), FIELD_INTEGER, OPTIONAL},
    {FIELD(report_request, identity), FIELD_TEXT, REQUIRED},
    {FIELD(report_request, boot_id), FIELD_TEXT, REQUIRED},
    {FIELD(report_request, clock), FIELD_INTEGER, OPTIONAL},
    {FIELD(report_request, reports), FIELD_MESSAGES, OPTIONAL, &run_report_message})};

static const struct message_type report_ack_message = {MESSAGE(report_ack,
    {FIELD(report_ack, run), FIELD_INTEGER, REQUIRED},
    {FIELD(report_ack, log_position), FIELD_INTEGER, REQUIRED},
    {FIELD(report_ack, ended), FIELD_BOOL, REQUIRED},
    {FIELD(report_ack, curves_position), FIELD_INTEGER, OMIT_EMPTY})};

static const struct message_type report_reply_message = {MESSAGE(report_reply,
    {FIELD(report_reply, runs), FIELD_MESSAGES, REQUIRED, &report_ack_message})};
/* clang-format on */

void run_report_clear(struct run_report *report) {
    message_clear(&run_report_message, report);
}

void report_request_encode(const struct report_request *request, struct buffer *out) {
    message_encode(&report_request_message, request, out);
    buffer_add_byte(out, '\n');
    buffer_add(out, request->chunks ? request->chunks : "", request->chunks_size);
}

/* The log chunks that no report has claimed yet. */
struct remainder {
    const char *data;
    size_t size;
};

static bool is_in_range(const struct log_offsets *offsets) {
    for (size_t stream = 0; stream < LOG_STREAM_COUNT; stream++)
        if (offsets->of[stream] < 0 || offsets->of[stream] > MAX_LOG_OFFSET)
            return false;
    return true;
}

static bool claim_chunk(struct report_log *log, struct remainder *chunks, struct error *err) {
    size_t unread = (size_t)log->size;
    if (unread > MAX_CHUNK || unread > chunks->size || !is_in_range(&log->start))
        return message_refuse(&report_log_message, err);
    log->data = chunks->data;
    log->end = log->start;
    chunks->size -= unread;
    for (struct log_frame frame; log_frames_next(&chunks->data, &unread, &frame);)
        log->end.of[frame.stream] += (int64_t)frame.size;
    return unread == 0 || fail_field(err, "reports.log", "A log chunk must hold whole frames.");
}

static bool is_code(const char *text) {
    return text && text_is_label(text, MAX_CODE) && !strchr(text, ',');
}

static bool check_health(const struct run_health *health, struct error *err) {
    for (size_t i = 0; i < health->warnings.count; i++)
        if (i >= MAX_WARNINGS || !is_code(health->warnings.items[i].code))
            return message_refuse(&run_warning_message, err);
    return true;
}

/* A job's own JSON is kept as its text and spliced into replies, so it must be JSON, and is put on
 * one line. Its numbers may be of any size. */
static bool check_document(const char *text, const char *name, struct error *err) {
    if (!text)
        return true;
    OWNED(drop_json)
    json_t *parsed =
        json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    if (!parsed || strlen(text) > MAX_DOCUMENT)
        return fail_field(err, "reports", "A job's %s must be JSON of a bounded size.", name);
    for (char *c = (char *)text; (c = strpbrk(c, "\r\n"));)
        *c = ' ';
    return true;
}

static bool check_barrier(const struct barrier_arrival *barrier, struct error *err) {
    return (barrier->step >= 1 && barrier->step <= INT32_MAX &&
            (!barrier->value || strlen(barrier->value) <= MAX_BARRIER_VALUE)) ||
           message_refuse(&barrier_arrival_message, err);
}

static bool are_few_paths(const struct strings *paths) {
    for (size_t i = 0; i < paths->count; i++)
        if (i >= MAX_UNKEPT_PATHS || !text_is_label(paths->items[i], MAX_UNKEPT_PATH_SIZE))
            return false;
    return true;
}

static bool check_end(struct run_end *end, const json_t *json, struct error *err) {
    if (!check_document(end->result, "result", err))
        return false;
    /* It is only advice, and no reason to refuse an end. */
    const struct unkept_files *unkept = end->unkept_files;
    if (unkept && !(are_few_paths(&unkept->paths) && are_few_paths(&unkept->globs)))
        message_free(&unkept_files_message, TAKE(end->unkept_files));
    end->unmatched_outputs.count =
        (size_t)min_i64((int64_t)end->unmatched_outputs.count, MAX_OUTPUT_GLOBS);
    if (end->dropped_outputs && strlen(end->dropped_outputs) > 2 * KIB)
        free((char *)TAKE(end->dropped_outputs));
    end->exit_code.value &= 0xff;
    if (end->ago < 0 || end->ago >= MAX_AGO)
        end->ago = 0;
    if (!is_code(end->signal))
        free((char *)TAKE(end->signal));
    /* By the JSON, so that a failure of the wrong type does not pass for a success. */
    bool has_failed = field_get((struct section){json, ""}, "failure") != NULL;
    return !has_failed || (end->failure && is_code(end->failure->kind)) ||
           message_refuse(&run_failure_message, err);
}

static bool check_stacks(const struct run_report *report, struct error *err) {
    for (size_t i = 0; i < report->stacks.count; i++) {
        const struct stack_take *take = &report->stacks.items[i];
        OWNED(drop_memory) char *text = message_to_text(&stack_take_message, take);
        if (i >= STACKS_CAUSE_COUNT || take->places.count > MAX_STACK_PLACES ||
            strlen(text) > 2 * MAX_TAKE_SIZE)
            return fail_field(err, "reports.stacks",
                              "A report's stacks must be of a bounded size.");
    }
    return true;
}

static bool check_curves(const struct curve_pieces *curves, struct error *err) {
    for (size_t i = 0; i < curves->count; i++)
        if (!curve_piece_check(&curves->items[i], err))
            return false;
    return true;
}

static bool check_report(struct run_report *report, const json_t *json, struct remainder *chunks,
                         struct error *err) {
    if (report->log && report->log->size == 0)
        free(TAKE(report->log));
    return (!report->log || claim_chunk(report->log, chunks, err)) &&
           (!report->health || check_health(report->health, err)) && check_stacks(report, err) &&
           check_curves(&report->curves, err) &&
           check_document(report->progress, "progress", err) &&
           (!report->barrier || check_barrier(report->barrier, err)) &&
           (!report->held || check_end(report->held, json_object_get(json, "held"), err)) &&
           (!report->end || check_end(report->end, json_object_get(json, "end"), err));
}

static bool check_reports(struct report_request *request, const json_t *list, struct error *err) {
    struct remainder chunks = {request->chunks, request->chunks_size};
    for (size_t i = 0; i < request->reports.count; i++)
        if (!check_report(&request->reports.items[i], json_array_get(list, i), &chunks, err))
            return false;
    return chunks.size == 0 ||
           fail_field(err, "reports", "The body has more bytes than its reports account for.");
}

static bool check_identity(const json_t *json, const char *key, struct error *err) {
    struct section section = {json, ""};
    const char *text = NULL;
    return field_text(section, key, MAX_IDENTITY, &text, err) &&
           (text || fail_member(err, section, key, "is required."));
}

bool report_request_decode(const char *body, size_t size, struct report_request *out,
                           struct error *err) {
    const char *newline = memchr(body, '\n', size);
    size_t line_size = newline ? (size_t)(newline - body) + 1 : size;
    OWNED(drop_json) json_t *json = NULL;
    if (!json_parse(body, line_size, &json, err) || !check_identity(json, "identity", err) ||
        !check_identity(json, "boot_id", err) ||
        !message_decode(&report_request_message, json, out, err))
        return false;
    out->chunks = body + line_size;
    out->chunks_size = size - line_size;
    if (check_reports(out, json_object_get(json, "reports"), err))
        return true;
    report_request_clear(out);
    return false;
}

void report_request_clear(struct report_request *request) {
    message_clear(&report_request_message, request);
}

void report_reply_encode(const struct report_reply *reply, struct buffer *out) {
    message_encode(&report_reply_message, reply, out);
}

bool report_reply_decode(const json_t *json, struct report_reply *out, struct error *err) {
    return message_decode(&report_reply_message, json, out, err);
}

void report_reply_clear(struct report_reply *reply) {
    message_clear(&report_reply_message, reply);
}
