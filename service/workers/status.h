/* Reads what a worker says of its node, in a join as in a poll. */
#pragma once

#include "store/nodes.h"

/* The status borrows from the message. */
bool node_status_read(const json_t *message, struct node_status *out, struct error *err);
void node_status_clear(struct node_status *status);
