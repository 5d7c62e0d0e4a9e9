/* Tokens, and the server itself. */
#include "api/embedded.h"
#include "api/routes.h"
#include "protocol/version.h"
#include "service/auth/tokens.h"
#include "service/cluster/metrics.h"
#include "tree/tree.h"

bool get_whoami(struct request *request, struct response *response, struct error *err) {
    (void)err;
    const struct caller *caller = &request->caller;
    return respond_json(
        response, 200,
        json_pack("{ss ss}", "owner", caller->owner, "role", role_name(caller->role)));
}

bool post_token(struct request *request, struct response *response, struct error *err) {
    json_t *body, *token;
    response_header(response, "Cache-Control", "no-store");
    return request_json(request, &body, err) &&
           tokens_create(request->service, &request->caller, body, &token, err) &&
           respond_json(response, 201, token);
}

bool delete_token(struct request *request, struct response *response, struct error *err) {
    return tokens_revoke(request->service, &request->caller, request->subject, err) &&
           respond_empty(response, 204);
}

bool get_healthz(struct request *request, struct response *response, struct error *err) {
    (void)request, (void)err;
    return respond_json(response, 200, json_pack("{ss}", "status", "ok"));
}

bool get_readyz(struct request *request, struct response *response, struct error *err) {
    if (!service_ping(request->service, err))
        return false;
    const struct hindrance *hindrance = service_write_hindrance(request->service);
    return hindrance ? store_fail_hindered(hindrance, err) : get_healthz(request, response, err);
}

bool get_version(struct request *request, struct response *response, struct error *err) {
    (void)err;
    return respond_json(response, 200,
                        json_pack("{ss si si s{sI sI}}", "version", JOBSUBMIT_VERSION,
                                  "worker_protocol", WORKER_PROTOCOL, "schema",
                                  store_schema_version(), "limits", "max_package",
                                  (json_int_t)request->service->options.max_package, "max_segment",
                                  (json_int_t)MAX_SEGMENT_SIZE));
}

bool get_metrics(struct request *request, struct response *response, struct error *err) {
    response->content_type = "text/plain; version=0.0.4; charset=utf-8";
    return metrics_write(request->service, &response->body, err) && respond_empty(response, 200);
}

bool get_openapi(struct request *request, struct response *response, struct error *err) {
    (void)request, (void)err;
    response->content_type = "application/yaml";
    buffer_add_text(&response->body, document_openapi.text);
    return respond_empty(response, 200);
}
