#include "service/cluster/metrics.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "job/state.h"
#include "service/cluster/problems.h"
#include "service/notify/wakeups.h"
#include "service/service.h"
#include "store/cluster.h"
#include "store/store.h"

#define BUCKETS 14

static const double request_bounds[BUCKETS] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                               0.1,    0.25,  0.5,    1,     2.5,  10,    60};
static const double job_bounds[BUCKETS] = {0.01, 0.1, 0.5,  1,     5,     15,    60,
                                           300,  900, 3600, 14400, 43200, 86400, 604800};

struct histogram {
    int64_t counts[BUCKETS + 1];
    double sum;
};

struct route_metrics {
    char labels[128];
    struct histogram durations;
    int64_t replies[6]; /* By the status's first digit. */
};

struct metrics {
    pthread_mutex_t mutex;
    int64_t counters[COUNTER_COUNT], finished[JOB_STATE_COUNT];
    struct histogram waits, runs;
    struct map by_labels;
    struct route_metrics **routes;
    size_t route_count;
};

struct metrics *metrics_new(void) {
    struct metrics *metrics = xcalloc(1, sizeof *metrics);
    pthread_mutex_init(&metrics->mutex, NULL);
    return metrics;
}

void metrics_free(struct metrics *metrics) {
    map_clear(&metrics->by_labels, free);
    free(metrics->routes);
    free(metrics);
}

static void observe(struct histogram *histogram, const double *bounds, double value) {
    size_t bucket = 0;
    while (bucket < BUCKETS && value > bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += value;
}

void metrics_count(struct metrics *metrics, enum counter counter) {
    pthread_mutex_lock(&metrics->mutex);
    metrics->counters[counter]++;
    pthread_mutex_unlock(&metrics->mutex);
}

void metrics_observe(struct metrics *metrics, const char *topics) {
    pthread_mutex_lock(&metrics->mutex);
    for (struct topic topic; topics_next(&topics, &topic);) {
        double seconds = (double)max_i64(topic.key, 0) / SECOND;
        if (topic.kind == MEASURE_WAITED)
            observe(&metrics->waits, job_bounds, seconds);
        else if (topic.kind == MEASURE_RAN)
            observe(&metrics->runs, job_bounds, seconds);
        else if (topic.kind == MEASURE_SUCCEEDED)
            metrics->finished[JOB_SUCCEEDED] += topic.key;
        else if (topic.kind == MEASURE_FAILED)
            metrics->finished[JOB_FAILED] += topic.key;
        else if (topic.kind == MEASURE_CANCELLED)
            metrics->finished[JOB_CANCELLED] += topic.key;
    }
    pthread_mutex_unlock(&metrics->mutex);
}

void metrics_note_request(struct metrics *metrics, const char *method, const char *route,
                          int status, double seconds) {
    char labels[sizeof metrics->routes[0]->labels];
    snprintf(labels, sizeof labels, "method=\"%s\",route=\"%s\"", method, route);
    pthread_mutex_lock(&metrics->mutex);
    struct route_metrics *found = map_get(&metrics->by_labels, labels, strlen(labels));
    if (!found) {
        *APPEND(metrics->routes, metrics->route_count) = found = xcalloc(1, sizeof *found);
        text_copy(found->labels, sizeof found->labels, labels);
        map_put(&metrics->by_labels, labels, strlen(labels), found);
    }
    found->replies[status / 100]++;
    if (seconds >= 0)
        observe(&found->durations, request_bounds, seconds);
    pthread_mutex_unlock(&metrics->mutex);
}

/* The samples of one metric follow its heading. */
struct exposition {
    struct buffer *out;
    const char *name;
};

static void heading(struct exposition *page, const char *name, const char *type, const char *help) {
    page->name = name;
    buffer_printf(page->out, "# HELP jobsubmit_%s %s\n# TYPE jobsubmit_%s %s\n", name, help, name,
                  type);
}

/* A label's value is a name of ours, or a queue's: neither needs escaping. */
PRINTF_LIKE(3, 4)
static void sample(const struct exposition *page, double value, const char *labels, ...) {
    buffer_printf(page->out, "jobsubmit_%s{", page->name);
    va_list arguments;
    va_start(arguments, labels);
    buffer_vprintf(page->out, labels, arguments);
    va_end(arguments);
    buffer_printf(page->out, "} %.15g\n", value);
}

static void gauge(struct exposition *page, const char *name, const char *help, double value) {
    heading(page, name, "gauge", help);
    buffer_printf(page->out, "jobsubmit_%s %.15g\n", name, value);
}

static void write_histogram(const struct exposition *page, const struct histogram *histogram,
                            const double *bounds, const char *labels) {
    int64_t count = 0;
    for (size_t bucket = 0; bucket <= BUCKETS; bucket++) {
        char bound[24] = "+Inf";
        if (bucket < BUCKETS)
            snprintf(bound, sizeof bound, "%g", bounds[bucket]);
        count += histogram->counts[bucket];
        buffer_printf(page->out, "jobsubmit_%s_bucket{%s%sle=\"%s\"} %" PRId64 "\n", page->name,
                      labels, *labels ? "," : "", bound, count);
    }
    const char *open = *labels ? "{" : "", *close = *labels ? "}" : "";
    buffer_printf(page->out, "jobsubmit_%s_sum%s%s%s %.6f\njobsubmit_%s_count%s%s%s %" PRId64 "\n",
                  page->name, open, labels, close, histogram->sum, page->name, open, labels, close,
                  count);
}

static void write_job_counts(struct exposition *page, const struct metrics *metrics) {
    static const char *const outcomes[] = {"delivered", "failed", "given_up"};
    heading(page, "job_wait_seconds", "histogram", "From being queued to getting a node.");
    write_histogram(page, &metrics->waits, job_bounds, "");
    heading(page, "job_run_seconds", "histogram", "From an attempt's start to its reported end.");
    write_histogram(page, &metrics->runs, job_bounds, "");
    heading(page, "jobs_finished_total", "counter", "Jobs that have ended.");
    for (enum job_state state = JOB_SUCCEEDED; state < JOB_STATE_COUNT; state++)
        sample(page, (double)metrics->finished[state], "state=\"%s\"", job_state_names[state]);
    heading(page, "webhook_tries_total", "counter", "Tries to deliver a webhook.");
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        sample(page, (double)metrics->counters[counter], "outcome=\"%s\"", outcomes[counter]);
}

static void write_requests(struct exposition *page, const struct metrics *metrics) {
    heading(page, "http_requests_total", "counter", "Requests that have been answered.");
    for (size_t i = 0; i < metrics->route_count; i++)
        for (size_t digit = 1; digit < COUNT_OF(metrics->routes[i]->replies); digit++)
            if (metrics->routes[i]->replies[digit] > 0)
                sample(page, (double)metrics->routes[i]->replies[digit], "%s,status=\"%zuxx\"",
                       metrics->routes[i]->labels, digit);
    heading(page, "http_request_duration_seconds", "histogram",
            "From a request's headers to its reply's end, without long polls and streams.");
    for (size_t i = 0; i < metrics->route_count; i++)
        write_histogram(page, &metrics->routes[i]->durations, request_bounds,
                        metrics->routes[i]->labels);
}

static void count_by_reason(const struct scheduler_view *view, int64_t *counts) {
    for (size_t i = 0; i < view->snapshot.group_count; i++) {
        const struct snapshot_group *group = &view->snapshot.groups[i];
        const struct snapshot_head *head = &group->heads[group->head_count - 1];
        struct question question = {.job = head->job, .id = head->id, .group_id = group->id};
        counts[plan_reason(view->plan, &question)] += group->count;
    }
}

static void write_numbers(const struct exposition *page, const char *label, json_t *numbers) {
    const char *name;
    json_t *number;
    json_object_foreach (numbers, name, number)
        if (json_is_number(number))
            sample(page, json_number_value(number), "%s=\"%s\"", label, name);
}

static void write_cluster(struct exposition *page, struct service *service,
                          struct job_counts *counts) {
    OWNED(view_unlock) struct scheduler_view *view = view_lock(service);
    OWNED(drop_json) json_t *cluster = plan_cluster(view->plan);
    count_by_reason(view, counts->blocked);
    view_unlock(&view);

    heading(page, "jobs_queued", "gauge", "Queued jobs, by why they wait.");
    for (enum wait_reason reason = WAIT_NONE + 1; reason < WAIT_REASON_COUNT; reason++)
        sample(page, (double)counts->blocked[reason], "reason=\"%s\"", wait_reasons[reason].name);
    gauge(page, "jobs_running", "Jobs that hold room: preparing, running or stopping.",
          (double)json_get_integer(cluster, "running"));
    gauge(page, "jobs_hung", "Jobs that will not get on by themselves.", (double)counts->hung);
    heading(page, "jobs_warned", "gauge", "Jobs on which a warning holds; a hang is one.");
    for (enum warning_code code = WARNING_NONE + 1; code < WARNING_CODE_COUNT; code++)
        sample(page, (double)counts->warned[code], "code=\"%s\"", warning_codes[code].name);
    heading(page, "nodes", "gauge", "Known nodes.");
    write_numbers(page, "state", json_object_get(cluster, "nodes"));
    heading(page, "resources_offered", "gauge", "CPUs, GPUs and bytes of memory on the nodes.");
    write_numbers(page, "resource", json_object_get(cluster, "total"));
    heading(page, "resources_used", "gauge", "CPUs, GPUs and bytes of memory that jobs hold.");
    write_numbers(page, "resource", json_object_get(cluster, "used"));
    gauge(page, "webhooks_pending", "Webhooks that are yet to be delivered.",
          (double)counts->webhooks);
}

static void write_problems(struct exposition *page, const json_t *problems) {
    int64_t counts[PROBLEM_CODE_COUNT] = {0};
    for (size_t i = 0; i < json_array_size(problems); i++)
        counts[problem_code_named(json_get_text(json_array_get(problems, i), "code"))]++;
    heading(page, "problems", "gauge", "What keeps the service from its work, or soon will.");
    for (enum problem_code code = PROBLEM_NONE + 1; code < PROBLEM_CODE_COUNT; code++)
        sample(page, (double)counts[code], "code=\"%s\"", problem_codes[code].name);
}

bool metrics_write(struct service *service, struct buffer *out, struct error *err) {
    struct job_counts counts;
    if (!store_count_jobs(service->requests, &counts, err))
        return false;
    inbox_sync(service->inbox, false);
    OWNED(drop_json) json_t *problems = NULL;
    if (!problems_list(service, (struct viewer){0}, &problems, err))
        return false;
    struct exposition page = {out, NULL};
    write_problems(&page, problems);
    write_cluster(&page, service, &counts);
    gauge(&page, "leader", "1 on the server that schedules.", service->leading);
    gauge(&page, "parked_requests", "Long polls and streams that wait on this server.",
          (double)wakeups_parked_count(service->wakeups));
    pthread_mutex_lock(&service->metrics->mutex);
    write_job_counts(&page, service->metrics);
    write_requests(&page, service->metrics);
    pthread_mutex_unlock(&service->metrics->mutex);
    return true;
}
