/* The Unix accounts that jobs run as. */
#pragma once

#include <sys/types.h>

#include "protocol/launch_plan.h"

struct account {
    char *name, *home, *shell;
    uid_t uid;
    gid_t gid, *groups;
    int group_count;
};

/* A NULL name gives our own account, even where the system has no entry for it. */
bool account_find(const char *name, struct account *out, struct error *err);
/* As a launch plan has it, on the heap: NULL for our own. */
struct run_account *account_for_run(const struct account *account);
/* By the mode bits, the first of `path` and the folders above it that the account may not enter or
 * execute; or NULL. */
char *account_obstacle(const struct account *account, const char *path);
bool account_can_reach(const struct account *account, const char *path);
void account_clear(struct account *account);
