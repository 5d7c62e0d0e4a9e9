/* How long each node has been silent, and how long it is waited for. */
#pragma once

#include "server/scheduler/model.h"

/* `listened` is how long this server has been able to hear them since the last call. */
void silence_count(struct model *model, int64_t listened);
/* The silence after which the node's runs are lost. */
int64_t silence_allowed(const struct model *model, const struct model_node *node);
