/* The version of the messages in docs/worker-protocol.md. */
#pragma once

#define WORKER_PROTOCOL 1
#define OLDEST_WORKER_PROTOCOL 1 /* That a server still accepts. */

/* The largest body of a report, log chunks included. */
#define MAX_REPORT_SIZE (8 * 1024 * 1024)
