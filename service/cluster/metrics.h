/* What Prometheus is told. Gauges are of the whole cluster, and the same from every server;
 * counters and histograms are of what this server did, and add up across servers. */
#pragma once

#include "base/buffer.h"
#include "service/service.h"

enum counter { COUNT_WEBHOOK_SENT, COUNT_WEBHOOK_FAILED, COUNT_WEBHOOK_GIVEN_UP, COUNTER_COUNT };

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

void metrics_count(struct metrics *metrics, enum counter counter);
/* Takes the measurements among the topics that this server's own statements announced. */
void metrics_observe(struct metrics *metrics, const char *topics);
/* `route` is a pattern, such as "/jobs/{id}". `seconds` is negative for a request that waited by
 * its own wish, whose duration says nothing of ours. */
void metrics_note_request(struct metrics *metrics, const char *method, const char *route,
                          int status, double seconds);
/* In Prometheus's text format. */
bool metrics_write(struct service *service, struct buffer *out, struct error *err);
