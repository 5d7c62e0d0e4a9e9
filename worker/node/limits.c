#include "worker/node/limits.h"

#include <string.h>
#include <sys/stat.h>

#include "base/cgroup.h"
#include "base/files.h"
#include "worker/node/machine.h"
#include "worker/node/node_problems.h"

#define KEEPERS_LEAF "keepers"

void limits_enrol_fork_server(struct worker *worker) {
    if (!worker->node->cgroup || worker->fork_server_socket < 0)
        return;
    OWNED(drop_memory) char *leaf = path_join(worker->node->cgroup, KEEPERS_LEAF);
    OWNED(drop_memory) char *pid = xasprintf("%d", worker->fork_server);
    mkdir(leaf, 0755);
    cgroup_write(leaf, "cgroup.procs", pid);
}

/* A cgroup that has been made anew, as by a restart of its unit, hands no controller down. */
static bool repair(struct worker *worker, struct error *err) {
    const char *folder = worker->node->cgroup;
    OWNED(drop_memory) char *controllers = cgroup_read(folder, "cgroup.subtree_control");
    if (controllers && strstr(controllers, "memory"))
        return true;
    if (!machine_enable_cgroup(folder, err))
        return false;
    limits_enrol_fork_server(worker);
    return true;
}

void limits_check(struct worker *worker) {
    json_t *problems = json_array();
    struct error err;
    if (worker->node->cgroup && !repair(worker, &err)) {
        error_prefix(&err, "New jobs' memory is only sampled, and their CPUs are not weighted. ");
        node_problem_add(problems,
                         &(struct node_problem){PROBLEM_LIMITS_NOT_ENFORCED, err.message,
                                                .hint = "Bring that cgroup back: with the package, "
                                                        "`systemctl start jobsubmit-cgroup`."});
    }
    node_problems_set(worker, PROBLEM_LIMITS_NOT_ENFORCED, problems);
}
