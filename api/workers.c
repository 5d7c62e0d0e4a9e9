/* The routes of docs/worker-protocol.md. */
#include "service/workers/workers.h"

#include "api/routes.h"
#include "base/clock.h"
#include "service/workers/reports.h"

bool post_join(struct request *request, struct response *response, struct error *err) {
    json_t *message, *reply;
    return request_json(request, &message, err) &&
           workers_join(request->service, message, &reply, err) &&
           respond_json(response, 200, reply);
}

bool post_poll(struct request *request, struct response *response, struct error *err) {
    json_t *message;
    if (!request_json(request, &message, err))
        return false;
    int64_t until = request->arrived_at + service_heartbeat(request->service);
    if (request->repeated && clock_monotonic() >= until) {
        /* The next poll follows at once and looks anyway, so this halves an idle node's cost. */
        workers_write_no_orders(request->service, &response->body);
        return respond_body(response, 200);
    }
    struct topic topic = {TOPIC_NODE, json_get_integer(message, "node")};
    request_watch(request, topic);
    bool news;
    if (!workers_poll(request->service, message, !request->repeated, &response->body, &news, err))
        return false;
    if (news || request->must_answer || clock_monotonic() >= until)
        return respond_body(response, 200);
    return respond_later(response, topic, until);
}

static bool report(struct request *request, struct response *response, bool bulky,
                   struct error *err) {
    const struct buffer *body = &request->body.text;
    OWNED(reports_clear) struct reports reports = {0};
    json_t *reply;
    return reports_parse(buffer_text(body), body->size, request->service->options.max_log, &reports,
                         err) &&
           reports_apply(request->service, &reports, bulky, &reply, err) &&
           respond_json(response, 200, reply);
}

bool post_report(struct request *request, struct response *response, struct error *err) {
    return report(request, response, false, err);
}

bool post_bulky_report(struct request *request, struct response *response, struct error *err) {
    return report(request, response, true, err);
}

bool post_leave(struct request *request, struct response *response, struct error *err) {
    json_t *message;
    return request_json(request, &message, err) && workers_leave(request->service, message, err) &&
           respond_json(response, 200, json_object());
}

bool post_checkpoints(struct request *request, struct response *response, struct error *err) {
    json_t *message, *reply;
    return request_json(request, &message, err) &&
           workers_unused_checkpoints(request->service, message, &reply, err) &&
           respond_json(response, 200, reply);
}

bool post_lock(struct request *request, struct response *response, struct error *err) {
    json_t *message;
    return request_json(request, &message, err) &&
           workers_agree_on_lock(request->service, &request->caller, message, &response->body,
                                 err) &&
           respond_body(response, 200);
}
