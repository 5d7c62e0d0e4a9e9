/* The version of the messages in docs/worker-protocol.md. */
#pragma once

#define WORKER_PROTOCOL 2
#define OLDEST_WORKER_PROTOCOL 1 /* That a server still accepts. */

#define MAX_NODE_PROBLEMS 200 /* In a poll. */

/* The largest body of a report, log chunks included. */
#define MAX_REPORT_SIZE (8 * 1024 * 1024)
