/* Removes the checkpoint folders that no job refers to any more. */
#pragma once

#include "worker/server/connection.h"

/* Asks the server about every folder. Returns how many there are. */
size_t checkpoints_review(struct connection *connection);
