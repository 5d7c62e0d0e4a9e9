#include "worker/node/account.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void list_groups(struct account *account) {
    account->group_count = 16;
    do
        account->groups = xrealloc(account->groups, account->group_count * sizeof(gid_t));
    while (getgrouplist(account->name, account->gid, account->groups, &account->group_count) < 0);
}

bool account_find(const char *name, struct account *out, struct error *err) {
    struct passwd entry, *found = NULL;
    char texts[16 * 1024];
    if (name)
        getpwnam_r(name, &entry, texts, sizeof texts, &found);
    else
        getpwuid_r(geteuid(), &entry, texts, sizeof texts, &found);
    if (!found && name)
        return fail(err, ERROR_NOT_FOUND, "This node has no account named \"%s\".", name);
    *out = (struct account){.name = found ? xstrdup(entry.pw_name) : xasprintf("%u", geteuid()),
                            .home = xstrdup(found ? entry.pw_dir : "/"),
                            .shell = xstrdup(found ? entry.pw_shell : "/bin/sh"),
                            .uid = found ? entry.pw_uid : geteuid(),
                            .gid = found ? entry.pw_gid : getegid()};
    if (out->uid != geteuid())
        list_groups(out);
    return true;
}

struct run_account *account_for_run(const struct account *account) {
    if (account->uid == geteuid())
        return NULL;
    struct integers groups = {0};
    for (int i = 0; i < account->group_count; i++)
        *APPEND(groups.items, groups.count) = account->groups[i];
    return NEW(run_account, xstrdup(account->name), account->uid, account->gid, groups);
}

static bool may_execute(const struct account *account, const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    if (file.st_uid == account->uid)
        return file.st_mode & S_IXUSR;
    for (int i = 0; i < account->group_count; i++)
        if (file.st_gid == account->groups[i])
            return file.st_mode & S_IXGRP;
    return file.st_mode & S_IXOTH;
}

static char *first_obstacle(const struct account *account, const char *path) {
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        OWNED(drop_memory) char *part = xstrndup(path, end);
        if (!may_execute(account, part))
            return TAKE(part);
    }
    return NULL;
}

char *account_obstacle(const struct account *account, const char *path) {
    if (account->uid == geteuid() || account->uid == 0)
        return NULL;
    char *obstacle = first_obstacle(account, path);
    OWNED(drop_memory) char *real = obstacle ? NULL : realpath(path, NULL);
    return real ? first_obstacle(account, real) : obstacle;
}

bool account_can_reach(const struct account *account, const char *path) {
    OWNED(drop_memory) char *obstacle = account_obstacle(account, path);
    return !obstacle;
}

void account_clear(struct account *account) {
    free(account->name);
    free(account->home);
    free(account->shell);
    free(account->groups);
    *account = (struct account){0};
}
