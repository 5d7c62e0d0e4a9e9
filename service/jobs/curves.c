#include "service/jobs/curves.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "store/curves.h"

/* Of one job in one reply, which makes about 20 MB. */
#define MAX_POINTS 200000

static void write_point(const struct curve_point *point, struct buffer *out) {
    const char *quote = isfinite(point->value) ? "" : "\"";
    double step = isnan(point->step) ? (double)point->number : point->step;
    buffer_printf(out, "{\"step\":%s,\"time\":\"%s\",\"value\":%s%s%s,\"attempt\":%" PRId64 "}",
                  format_curve_value(step).text, format_time(point->time).text, quote,
                  format_curve_value(point->value).text, quote, point->attempt);
}

/* Returns how many of its points later attempts have superseded. */
static size_t write_curve(const struct stored_curve *stored, int64_t attempt, int64_t most,
                          struct buffer *out) {
    OWNED(curve_clear) struct curve curve = {0};
    curve_unpack(stored->kept, &curve);
    curve_unpack(stored->recent, &curve);
    size_t superseded = 0;
    if (attempt)
        curve_keep_attempt(&curve, attempt);
    else
        superseded = curve_drop_superseded(&curve);
    curve_thin_to(&curve, (size_t)most);
    buffer_add_json_string(out, stored->name);
    buffer_add_text(out, ":[");
    for (size_t i = 0; i < curve.count; i++) {
        buffer_add_text(out, i ? "," : "");
        write_point(&curve.points[i], out);
    }
    buffer_add_byte(out, ']');
    return superseded;
}

static bool has_points(const struct stored_curve *stored) {
    return stored->kept.size || stored->recent.size;
}

static size_t write_series(const struct stored_curves *stored, const struct curves_query *query,
                           struct buffer *out) {
    int64_t wanted = 0;
    for (size_t i = 0; i < stored->count; i++)
        wanted += has_points(&stored->items[i]);
    int64_t most =
        min_i64(query->points ? query->points : MAX_POINTS, MAX_POINTS / max_i64(wanted, 1));
    size_t superseded = 0, written = 0;
    buffer_add_text(out, "\"series\":{");
    for (size_t i = 0; i < stored->count; i++) {
        if (!has_points(&stored->items[i]))
            continue;
        buffer_add_text(out, written++ ? "," : "");
        superseded += write_curve(&stored->items[i], query->attempt, most, out);
    }
    buffer_add_text(out, "},\"names\":[");
    for (size_t i = 0; i < stored->count; i++) {
        buffer_add_text(out, i ? "," : "");
        buffer_add_json_string(out, stored->items[i].name);
    }
    buffer_add_byte(out, ']');
    return superseded;
}

static json_t *notes_of(const struct job_record *job, const struct curve_facts *facts,
                        size_t superseded) {
    json_t *notes = json_array();
    OWNED(drop_json) json_t *run = json_loads(facts->uncollected, 0, NULL);
    if (run)
        json_array_append_new(
            notes, json_sprintf("Curves were not collected in attempt %" PRId64 ", since node %s "
                                "had a worker of an earlier release.",
                                json_get_integer(run, "attempt"), json_get_text(run, "node")));
    if (superseded)
        json_array_append_new(
            notes, json_string("A later attempt has gone back to an earlier step, and replaces the "
                               "points from there on. Ask for one attempt to see all of its own."));
    OWNED(drop_json) json_t *stored = json_loads(facts->notes, 0, NULL);
    for (size_t i = 0; i < json_array_size(stored); i++) {
        const json_t *note = json_array_get(stored, i);
        OWNED(buffer_clear) struct buffer text = {0};
        if (job->attempt > 1)
            buffer_printf(&text, "Attempt %" PRId64 ": ", json_get_integer(note, "attempt"));
        if (facts->rank_count > 1)
            buffer_printf(&text, "Rank %" PRId64 ": ", json_get_integer(note, "rank"));
        json_array_append_new(
            notes, json_sprintf("%s%s", buffer_text(&text), json_get_text(note, "note")));
    }
    return notes;
}

bool curves_write(struct service *service, const struct job_record *job,
                  const struct curves_query *query, struct buffer *out, struct error *err) {
    OWNED(records_clear) struct stored_curves stored = {0};
    OWNED(records_clear) struct curve_facts_list found = {0};
    if (!store_read_curves(service->requests, job->key, query->rank, query->series, &stored, err) ||
        !store_read_curve_facts(service->requests, job->key, query->rank, query->attempt, &found,
                                err))
        return false;
    const struct curve_facts *facts = found.items;
    if (facts->rank_count && query->rank >= facts->rank_count)
        return fail(err, ERROR_NOT_FOUND, "This job has no rank %" PRId64 ".", query->rank);
    OWNED(drop_json) json_t *notes = notes_of(job, facts, write_series(&stored, query, out));
    buffer_printf(out, ",\"ranks\":%s,\"collected\":%s,\"notes\":", facts->ranks,
                  facts->uncollected ? "false" : "true");
    buffer_add_json(out, notes);
    return true;
}
