/* Passes topics (topics.h) to and from the other servers of the database. They go after the
 * commit and coalesced, since a transaction that notifies cannot share its commit with others. */
#pragma once

struct peers *peers_start(const char *database, void (*take)(void *context, const char *topics),
                          void *context);
void peers_stop(struct peers *peers);
/* Never blocks, and costs nothing while this is the only server. */
void peers_send(struct peers *peers, const char *topics);
