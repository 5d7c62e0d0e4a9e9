/* Connections between rank 0 and the others, which carry lines of text. */
#pragma once

#include "base/buffer.h"
#include "launch/launcher.h"

/* Fills links[1..]. */
bool link_accept_all(const struct rank *rank, int *links, struct error *err);
bool link_connect(const struct rank *rank, int *link, struct error *err);
/* Reads no further than the line's end, and drops that. */
bool link_read_line(int link, int64_t timeout, struct buffer *line);
void link_send_line(int link, const char *text);
