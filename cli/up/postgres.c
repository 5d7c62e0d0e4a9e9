/* Making PostgreSQL's cluster, and starting it. */
#include "cli/up/postgres.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/up/postgres_programs.h"

#define ACCOUNT "postgres"
#define ROLE "jobsubmit"
#define PORT "5432"   /* Only a part of the socket's name. */
#define STATUS_LINE 7 /* Of postmaster.pid, from 0. */

/* The version that made the cluster, or 0 if there is none yet. */
static int version_of_data(const char *data) {
    OWNED(drop_memory) char *path = path_join(data, "PG_VERSION");
    OWNED(buffer_clear) struct buffer text = {0};
    struct error err;
    return file_read(path, KIB, &text, &err) ? (int)strtol(buffer_text(&text), NULL, 10) : 0;
}

/* The cluster's own version, or for a new one the newest. */
static bool find_programs(struct postgres *postgres, const char *given, struct error *err) {
    int wanted = version_of_data(postgres->data);
    postgres->bin = postgres_find("initdb", given, wanted, wanted);
    if (postgres->bin)
        return true;
    if (wanted)
        return fail(err, ERROR_NOT_FOUND,
                    "The jobs in %s were stored by PostgreSQL %d, which was not found%s%s, and no "
                    "other version reads them. Install it (`apt-get install postgresql-%d`, or "
                    "`micromamba create -p /opt/pg%d -c conda-forge postgresql=%d`), and if need "
                    "be name its bin folder with --postgres-bin. With it, `jobsubmit backup` and "
                    "`restore` move the jobs to a newer version: see `jobsubmit restore --help`.",
                    postgres->data, wanted, given ? " in " : "", given ? given : "", wanted, wanted,
                    wanted);
    return fail(err, ERROR_NOT_FOUND,
                "PostgreSQL's initdb and postgres were not found%s%s. Install them (`apt-get "
                "install postgresql`), or name their "
                "folder with --postgres-bin.",
                given ? " in " : "", given ? given : "");
}

static bool can_enter(const char *user, char *folder) {
    struct command command = {
        .argv = (char *[]){"/bin/sh", "-c", "", NULL}, .folder = folder, .user = user};
    struct error err;
    int status;
    return process_run(&command, &status, &err);
}

static bool check_reach(const char *user, const char *dir, struct error *err) {
    OWNED(drop_memory) char *closed = realpath(dir, NULL);
    if (!closed || can_enter(user, closed))
        return true;
    for (;;) {
        OWNED(drop_memory) char *parent = path_parent(closed);
        if (text_equal(parent, "/") || can_enter(user, parent))
            break;
        free(closed);
        closed = TAKE(parent);
    }
    return fail(err, ERROR_FORBIDDEN,
                "PostgreSQL does not run as root, and the %s account cannot reach %s, because %s "
                "is closed to it. Choose a --dir "
                "elsewhere, such as /var/lib/jobsubmit, or let it pass with `chmod o+x %s`.",
                user, dir, closed, closed);
}

/* Under another name until it is whole, so that an interrupted start leaves no half cluster. */
static bool make_cluster(const struct postgres *postgres, struct error *err) {
    OWNED(drop_memory) char *fresh = xasprintf("%s.new", postgres->data);
    OWNED(drop_memory) char *initdb = path_join(postgres->bin, "initdb");
    const struct passwd *account = postgres->user ? getpwnam(postgres->user) : NULL;
    if (!tree_remove(fresh, err) || !folder_make(fresh, 0700, err))
        return false;
    if (account && chown(fresh, account->pw_uid, account->pw_gid) != 0)
        return fail_errno(err, "Cannot give %s to the %s account", fresh, postgres->user);
    struct command command = {.argv = (char *[]){initdb, "-D", fresh, "-U", ROLE, "-A", "trust",
                                                 "-E", "UTF8", "--locale=C", NULL},
                              .envp = postgres->envp.items,
                              .folder = "/",
                              .user = postgres->user};
    OWNED(buffer_clear) struct buffer output = {0};
    int status;
    if (!process_capture(&command, true, &output, &status, err))
        return false;
    if (status != 0) {
        const char *all = buffer_text(&output), *complaint = strstr(all, "initdb: ");
        return fail(err, ERROR_INTERNAL,
                    "PostgreSQL could not make its files in %s. Fix what it reports, or choose "
                    "another --dir:\n%s",
                    fresh, complaint ? complaint : all + max_i64((int64_t)output.size - 600, 0));
    }
    return rename(fresh, postgres->data) == 0 || fail_errno(err, "Cannot make %s", postgres->data);
}

struct strings postgres_environment(void) {
    return environment_without((const char *[]){"PG", NULL});
}

/* A socket's path may have only 107 bytes, and DIR may be longer. So PostgreSQL binds it relative
 * to its own folder, and clients reach it through a descriptor of ours. */
bool postgres_address_of(const char *data, struct postgres_address *out, struct error *err) {
    int fd = open(data, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "Cannot open %s", data);
    *out = (struct postgres_address){
        fd, xasprintf("postgresql:///postgres?host=/proc/%d/fd/%d&port=" PORT "&user=" ROLE,
                      (int)getpid(), fd)};
    return true;
}

void postgres_address_clear(struct postgres_address *address) {
    if (address->url)
        close(address->data_fd);
    free(TAKE(address->url));
}

static bool prepare(const char *dir, const char *name, const char *bin, struct postgres *out,
                    struct error *err) {
    *out = (struct postgres){.data = path_join(dir, name),
                             .user = geteuid() == 0 ? ACCOUNT : NULL,
                             .envp = postgres_environment()};
    if (!find_programs(out, bin, err))
        return false;
    if (out->user && !getpwnam(out->user))
        return fail(err, ERROR_NOT_FOUND,
                    "PostgreSQL does not run as root, and there is no %s account. Make one with "
                    "`useradd --system %s`, or run `up` as an ordinary user.",
                    ACCOUNT, ACCOUNT);
    return (!out->user || check_reach(out->user, dir, err)) &&
           (version_of_data(out->data) || make_cluster(out, err)) &&
           postgres_address_of(out->data, &out->address, err);
}

static bool is_ready(void *context, pid_t pid) {
    const struct postgres *postgres = context;
    OWNED(drop_memory) char *path = path_join(postgres->data, "postmaster.pid");
    OWNED(buffer_clear) struct buffer text = {0};
    OWNED(strings_clear) struct strings lines = {0};
    struct error err;
    if (!file_read(path, 64 * KIB, &text, &err))
        return false;
    strings_split(&lines, buffer_text(&text), '\n');
    return lines.count > STATUS_LINE && strtol(lines.items[0], NULL, 10) == pid &&
           text_starts_with(lines.items[STATUS_LINE], "ready");
}

bool postgres_start(struct supervisor *supervisor, const char *name, const char *bin,
                    struct postgres *out, struct error *err) {
    if (!prepare(supervisor->dir, name, bin, out, err))
        return false;
    /* SIGINT is its fast shutdown: SIGTERM would wait for every client. */
    struct child child = {.name = "database",
                          .envp = out->envp.items,
                          .user = out->user,
                          .folder = "/",
                          .stop_signal = SIGINT};
    const char *const arguments[] = {"-D", out->data,  "-k", ".",
                                     "-p", PORT,       "-h", "",
                                     "-c", "fsync=on", "-c", "synchronous_commit=on"};
    strings_add_owned(&child.argv, path_join(out->bin, "postgres"));
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        strings_add(&child.argv, arguments[i]);
    return supervisor_add(supervisor, child, is_ready, out, err);
}

void postgres_clear(struct postgres *postgres) {
    free(postgres->bin);
    free(postgres->data);
    strings_clear(&postgres->envp);
    postgres_address_clear(&postgres->address);
    *postgres = (struct postgres){0};
}
