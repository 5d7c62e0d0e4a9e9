#include "api/http/dispatch.h"

#include <poll.h>

#include "api/http/websocket.h"
#include "base/clock.h"

/* Wake-ups are hints, and a hang-up is not one: whatever is parked looks again this often.
 * Nodes are spared it, since their polls end with each heartbeat anyway. */
#define RECHECK_PERIOD (5 * SECOND)

bool dispatch_fail_stopping(struct error *err) {
    return fail(err, ERROR_UNAVAILABLE, "This server is stopping; try again.");
}

bool dispatch_fail_busy(const char *what, struct error *err) {
    error_set(err, ERROR_UNAVAILABLE, "The server has too many %s; try again shortly.", what);
    err->code = "overloaded";
    return false;
}

bool dispatch_count_suspension(struct listener *listener) {
    pthread_mutex_lock(&listener->mutex);
    bool allowed = !listener->stopping;
    listener->suspended_count += allowed;
    pthread_mutex_unlock(&listener->mutex);
    return allowed;
}

bool dispatch_take(struct exchange *exchange, void (*run)(struct task *), struct error *err) {
    struct listener *listener = exchange->listener;
    if (!dispatch_count_suspension(listener))
        return dispatch_fail_stopping(err);
    MHD_suspend_connection(exchange->request.connection);
    exchange->task.run = run;
    pool_submit(listener->pools[exchange->pool], &exchange->task);
    return true;
}

void dispatch_hand_back(struct exchange *exchange) {
    struct listener *listener = exchange->listener;
    struct MHD_UpgradeResponseHandle *upgrade = exchange->upgrade;
    if (upgrade) {
        websocket_free(atomic_exchange(&exchange->websocket, NULL));
        MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
    } else {
        MHD_resume_connection(exchange->request.connection);
    }
    pthread_mutex_lock(&listener->mutex);
    listener->suspended_count--;
    pthread_mutex_unlock(&listener->mutex);
}

void dispatch_wake(struct waiter *waiter) {
    struct exchange *exchange = EXCHANGE_OF(waiter, request.waiter);
    pool_submit(exchange->listener->pools[exchange->pool], &exchange->task);
}

void dispatch_park(struct exchange *exchange, struct topic topic, int64_t until) {
    struct request *request = &exchange->request;
    request->repeated = true;
    if (!request->waiter.watching) {
        request_watch(request, topic);
        dispatch_wake(&request->waiter);
        return;
    }
    /* A job's wait is evidence of a deadlock only while it is seen to go on. */
    int64_t period = topic.kind == TOPIC_NODE ? DAY : RECHECK_PERIOD;
    if (request->caller.job)
        period = min_i64(period, max_i64(request->service->options.warn_after / 4, 50));
    wakeups_park(request->service->wakeups, &request->waiter,
                 min_i64(until, clock_monotonic() + period));
}

bool dispatch_still_wanted(struct exchange *exchange, struct error *err) {
    struct pollfd socket = {.fd = exchange->connection->fd, .events = POLLRDHUP};
    if (exchange->request.repeated && poll(&socket, 1, 0) > 0)
        return fail(err, ERROR_UNAVAILABLE, "The client closed its connection while it waited.");
    exchange->request.must_answer = exchange->listener->stopping;
    return route_authorise(exchange->route, &exchange->request, err);
}

/* Some connections are always left for requests that do not wait. */
static bool may_wait(const struct exchange *exchange, struct error *err) {
    const struct request *request = &exchange->request;
    if (request->must_answer)
        return dispatch_fail_stopping(err);
    int64_t most = exchange->listener->options.max_connections * 9 / 10;
    return request->repeated || exchange->pool == POOL_WORKERS ||
           wakeups_parked_count(request->service->wakeups) < most ||
           dispatch_fail_busy("waiting requests for its --max-connections", err);
}

void dispatch_call_handler(struct exchange *exchange) {
    struct response *response = &exchange->response;
    struct error err;
    struct request *request = &exchange->request;
    if ((request->ahead || dispatch_still_wanted(exchange, &err)) &&
        exchange->route->handler(request, response, &err) &&
        ((response->status != 0 && !response->stream.topic.kind) || may_wait(exchange, &err)))
        return;
    if (!request->fallback.status) {
        respond_problem(response, &err);
        return;
    }
    response_clear(response);
    *response = request->fallback;
    request->fallback = (struct response){0};
}

void dispatch_run_handler(struct task *task) {
    struct exchange *exchange = EXCHANGE_OF(task, task);
    dispatch_call_handler(exchange);
    if (exchange->response.status == 0)
        dispatch_park(exchange, exchange->response.awaited, exchange->response.parked_until);
    else
        dispatch_hand_back(exchange);
}

void dispatch_run_gathered(struct task *first) {
    struct request *requests[MOST_GATHERED];
    size_t count = 0;
    const struct exchange *any = EXCHANGE_OF(first, task);
    route_gatherer *gather = any->listener->api->gatherers[any->pool];
    /* Once the database has failed one token's look-up, the others do not wait for it in turn. */
    bool is_away = false;
    struct error err;
    for (struct task *task = first, *next; task; task = next) {
        next = task->next;
        struct exchange *exchange = EXCHANGE_OF(task, task);
        exchange->pool = POOL_USERS;
        if (!is_away && dispatch_still_wanted(exchange, &err)) {
            requests[count++] = &exchange->request;
        } else {
            is_away = err.kind == ERROR_UNAVAILABLE;
            respond_problem(&exchange->response, &err);
            dispatch_hand_back(exchange);
        }
    }
    if (count > 0)
        gather(requests, count);
    for (size_t i = 0; i < count; i++) {
        if (requests[i]->ahead)
            dispatch_run_handler(&EXCHANGE_OF(requests[i], request)->task);
        else
            dispatch_wake(&requests[i]->waiter);
    }
}

void dispatch_run_admission(struct task *task) {
    struct exchange *exchange = EXCHANGE_OF(task, task);
    struct error err;
    if (!route_authorise(exchange->route, &exchange->request, &err))
        respond_problem(&exchange->response, &err);
    dispatch_hand_back(exchange);
}
