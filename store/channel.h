/* Messages between the servers of one database, by LISTEN and NOTIFY. For one thread. */
#pragma once

#include "base/error.h"

#define CHANNEL_MAX_MESSAGE 7900

struct channel;

bool channel_open(const char *url, struct channel **out, struct error *err);
void channel_close(struct channel *channel);
/* Readable when there may be something to receive. */
int channel_fd(const struct channel *channel);
bool channel_send(struct channel *channel, const char *message, struct error *err);
/* Passes on what other servers have sent, without waiting. Call it after sending too. */
bool channel_receive(struct channel *channel, void (*take)(void *context, const char *message),
                     void *context, struct error *err);
