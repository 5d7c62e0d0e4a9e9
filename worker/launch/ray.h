/* The parts of the launcher "ray". Setup has put the job's allotment into Ray's variables. */
#pragma once

#include "launch/launcher.h"

/* ray_node.c: each returns once this node's part of the cluster is up. */
bool ray_start_head(const struct rank *rank, char **address, struct error *err);
bool ray_start_member(const struct rank *rank, const char *address, struct error *err);
/* Where this node's Ray keeps its sockets and logs. */
char *ray_folder(void);

/* ray_logs.c: copies what explains a failure from that folder to the job's outputs. */
void ray_keep_logs(void);
