#include "keeper/curves/curves.h"

#include "base/clock.h"
#include "keeper/curves/metrics_file.h"
#include "keeper/curves/patterns.h"

#define NEVER INT64_MAX
/* For each source. After a turn, the keeper rests ten times as long as it has worked. */
#define TURN_LENGTH 5
#define REST_FACTOR 10
#define LEAST_REST 20
#define LONGEST_REST 500
/* Each flush updates a row of the database for each series. */
#define FLUSH_PAUSE 500
#define FLUSH_PAUSE_PER_SERIES 10
/* For the output that waits at the end, and then for its last bytes. */
#define FINAL_TURN_LENGTH (3 * SECOND)
#define FINAL_OUTPUT (16 * KIB)

struct curves {
    struct collector collector;
    struct metrics_file file;
    bool file_has_more;
    struct line_queue output;
    struct patterns patterns;
    int64_t turn_at, flush_at; /* When these may next be. */
};

static struct curves *curves_of(struct keeper *keeper) {
    if (!keeper->curves) {
        struct curves *curves = keeper->curves = NEW(curves, .collector = {.keeper = keeper});
        curves->patterns = patterns_compile(&curves->collector, keeper->spec->metrics);
    }
    return keeper->curves;
}

static bool has_patterns(const struct keeper *keeper) {
    return json_object_size(keeper->spec->metrics) > 0;
}

static void note_flood(struct curves *curves) {
    collector_note(&curves->collector, NOTE_OUTPUT_FLOOD,
                   "The job prints faster than its patterns are matched, so some of its output is "
                   "not searched. Print less, or write to $JOBSUBMIT_METRICS_FILE.");
}

void curves_add_output(struct keeper *keeper, enum log_stream stream, const char *data,
                       size_t size) {
    if (stream == LOG_SETUP || !has_patterns(keeper))
        return;
    struct curves *curves = curves_of(keeper);
    if (!line_queue_add(&curves->output, stream == LOG_STDERR, data, size))
        note_flood(curves);
}

void curves_check_file(struct keeper *keeper) {
    if (metrics_file_exists(keeper))
        curves_of(keeper)->file_has_more = true;
}

static void match_output(struct curves *curves, int64_t length) {
    int64_t deadline = clock_monotonic() + length;
    struct queued_line line;
    while (clock_monotonic() < deadline && line_queue_take(&curves->output, &line))
        patterns_match(&curves->patterns, &curves->collector, &line);
}

static bool has_work(const struct curves *curves) {
    return curves->file_has_more || !line_queue_is_empty(&curves->output);
}

static void take_turn(struct curves *curves, int64_t start) {
    if (curves->file_has_more)
        curves->file_has_more =
            metrics_file_read(&curves->file, &curves->collector, start + TURN_LENGTH, false);
    match_output(curves, TURN_LENGTH);
    int64_t end = clock_monotonic();
    curves->turn_at = end + min_i64(max_i64((end - start) * REST_FACTOR, LEAST_REST), LONGEST_REST);
}

int64_t curves_tend(struct keeper *keeper, int64_t now) {
    struct curves *curves = keeper->curves;
    if (!curves)
        return NEVER;
    struct collector *collector = &curves->collector;
    if (has_work(curves) && now >= curves->turn_at)
        take_turn(curves, now);
    if (collector->has_pending && now >= curves->flush_at) {
        collector_flush(collector);
        int64_t pause = FLUSH_PAUSE + FLUSH_PAUSE_PER_SERIES * (int64_t)collector->series_count;
        curves->flush_at = clock_next_turn(now, pause, REST_FACTOR);
    }
    return min_i64(has_work(curves) ? curves->turn_at : NEVER,
                   collector->has_pending ? curves->flush_at : NEVER);
}

static void finish_output(struct keeper *keeper, struct curves *curves) {
    line_queue_close(&curves->output);
    match_output(curves, FINAL_TURN_LENGTH);
    bool has_skipped = line_queue_skip_to_last(&curves->output, FINAL_OUTPUT);
    match_output(curves, FINAL_TURN_LENGTH);
    if (has_skipped || !line_queue_is_empty(&curves->output))
        note_flood(curves);
    /* Often only one rank prints. */
    if (keeper->gang.count == 1)
        patterns_note_unmatched(&curves->patterns, &curves->collector);
}

void curves_finish(struct keeper *keeper) {
    if (keeper->drop || !(keeper->curves || has_patterns(keeper) || metrics_file_exists(keeper)))
        return;
    struct curves *curves = curves_of(keeper);
    metrics_file_read(&curves->file, &curves->collector, NEVER, true);
    finish_output(keeper, curves);
    if (!collector_flush(&curves->collector))
        keeper_record(keeper, &(struct record_entry){.lost_points = true});
    collector_clear(&curves->collector);
    line_queue_clear(&curves->output);
    patterns_clear(&curves->patterns);
    free(TAKE(keeper->curves));
}
