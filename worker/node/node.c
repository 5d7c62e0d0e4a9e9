#include "worker/node/node.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/process.h"
#include "base/text.h"
#include "job/spec.h"
#include "worker/node/machine.h"
#include "worker/node/neighbours.h"
#include "worker/node/volumes.h"
#include "worker/runs/variables.h"

/* A socket's path has 107 bytes, and libraries make theirs well down in TMPDIR. */
#define MAX_TMPDIR_SIZE 24

static bool read_line(const char *path, char **out, struct error *err) {
    OWNED(drop_memory) char *text = NULL;
    if (!file_read_text(path, &text, err))
        return false;
    *out = xstrdup(text_trim(text));
    return **out || fail(err, ERROR_INVALID, "%s is empty.", path);
}

static bool read_boot_id(struct node *node, struct error *err) {
    node->boot_id = xstrdup(proc_boot_id().text);
    return *node->boot_id ||
           fail(err, ERROR_INTERNAL, "Cannot read the kernel's boot id; is /proc mounted?");
}

static bool read_credentials(struct node *node, struct error *err) {
    const char *path = node->options.token_file, *ca_file = node->options.ca_file;
    if (ca_file && access(ca_file, R_OK) != 0)
        return fail_errno(err, "Cannot read --ca-file %s", ca_file);
    node->ca_file = ca_file ? path_absolute(ca_file) : NULL;
    if (!path)
        return true;
    if (!read_line(path, &node->token, err))
        return false;
    struct stat file;
    if (geteuid() != 0 || stat(path, &file) != 0 || !S_ISREG(file.st_mode) ||
        !(file.st_mode & S_IROTH))
        return true;
    if (chmod(path, file.st_mode & 0770) == 0)
        log_warning("Every job could have read %s, so it is now closed to other accounts.", path);
    else
        log_warning("Every job can read the token in %s; close it to other accounts.", path);
    return true;
}

char *node_read_token(const struct node *node) {
    const char *path = node->options.token_file;
    OWNED(drop_memory) char *token = NULL;
    struct stat file;
    struct error ignored;
    bool is_file = path && stat(path, &file) == 0 && S_ISREG(file.st_mode);
    return is_file && read_line(path, &token, &ignored) ? TAKE(token) : NULL;
}

static bool choose_account(struct node *node, struct error *err) {
    const char *run_as = node->options.run_as;
    if (geteuid() == 0 && !run_as)
        return fail(err, ERROR_INVALID,
                    "A worker that runs as root needs --run-as USER, the account that jobs run as "
                    "(--run-as root gives every job the whole machine).");
    if (!account_find(run_as, &node->account, err))
        return fail_prefix(err, "--run-as: ");
    if (geteuid() != 0 && node->account.uid != geteuid())
        return fail(err, ERROR_FORBIDDEN, "Only root can run jobs as %s; leave --run-as out.",
                    run_as);
    return true;
}

static bool check_reach(const struct node *node, const char *path, const char *flag,
                        struct error *err) {
    OWNED(drop_memory) char *obstacle = account_obstacle(&node->account, path);
    if (obstacle)
        return fail(err, ERROR_FORBIDDEN,
                    "Jobs run as %s, who cannot enter %s; give a %s that is not inside it.",
                    node->account.name, obstacle, flag);
    return true;
}

static bool choose_name(struct node *node, struct error *err) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    node->name = xstrdup(node->options.name ? node->options.name : host);
    if (!name_is_valid(node->name))
        return fail(err, ERROR_INVALID,
                    "\"%s\" cannot name a node; give --name with 1 to 64 letters, digits and "
                    "\"._@-\".",
                    node->name);
    return true;
}

static char *first_address(void) {
    char text[INET_ADDRSTRLEN] = "127.0.0.1";
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
            (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING) {
            inet_ntop(AF_INET, &((struct sockaddr_in *)one->ifa_addr)->sin_addr, text, sizeof text);
            break;
        }
    }
    freeifaddrs(all);
    return xstrdup(text);
}

static bool split_pair(const char *flag, const char *pair, char **key, const char **value,
                       struct error *err) {
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair)
        return fail(err, ERROR_INVALID, "--%s takes NAME=VALUE, not \"%s\".", flag, pair);
    *key = xstrndup(pair, (size_t)(equals - pair));
    *value = equals + 1;
    return true;
}

static bool add_resources_and_labels(struct node *node, struct error *err) {
    struct inventory *inventory = &node->inventory;
    const char *value;
    for (size_t i = 0; i < node->options.resources.count; i++) {
        struct named_amount *custom = APPEND(inventory->custom.items, inventory->custom.count);
        if (!split_pair("resource", node->options.resources.items[i], &custom->name, &value, err))
            return false;
        if (!parse_amount(value, &custom->amount, err))
            return fail_prefix(err, "--resource %s: ", custom->name);
    }
    *APPEND(inventory->labels, inventory->label_count) =
        (struct label){xstrdup("name"), xstrdup(node->name)};
    for (size_t i = 0; i < node->options.labels.count; i++) {
        struct label *label = APPEND(inventory->labels, inventory->label_count);
        if (!split_pair("label", node->options.labels.items[i], &label->key, &value, err))
            return false;
        label->value = xstrdup(value);
        if (text_equal(label->key, "name"))
            return fail(err, ERROR_INVALID, "The label \"name\" is set with --name.");
    }
    return true;
}

static const char *choose_temporary(const struct account *account) {
    const char *own = getenv("TMPDIR");
    bool suits = own && *own == '/' && strlen(own) <= MAX_TMPDIR_SIZE &&
                 text_is_utf8(own, strlen(own)) && access(own, W_OK) == 0 &&
                 account_can_reach(account, own);
    return suits ? own : "/tmp";
}

static bool take_inventory(struct node *node, struct error *err) {
    const struct worker_options *options = &node->options;
    struct capacity cpus = {options->cpus, "--cpus"}, memory = {options->memory, "--memory"};
    if (cpus.amount == NOT_GIVEN)
        cpus = machine_cpus("");
    if (memory.amount == NOT_GIVEN)
        memory = machine_memory("");
    node->inventory.cpus = cpus.amount;
    node->inventory.memory = memory.amount;
    node->inventory.abilities = ABILITY_MOUNTS | ABILITY_CHECKPOINTS | ABILITY_DEBUGGING |
                                ABILITY_PROJECTS | ABILITY_CURVES;
    node->temporary = choose_temporary(&node->account);
    if (!add_resources_and_labels(node, err) || !volumes_discover(node, err) ||
        !walls_support_discover(node, err) ||
        !gpus_discover(options->gpus, &node->inventory, &node->gpu_source, err))
        return false;
    log_info("GPUs: %zu, by %s.", node->inventory.gpu_count, node->gpu_source.origin);
    log_info("CPUs: %s, by %s.", format_amount(cpus.amount).text, cpus.source);
    log_info("Memory: %s, by %s.", format_size(memory.amount).text, memory.source);
    tools_discover(&node->account, &node->tools, &node->inventory);

    /* Validate it as the server will, to fail at the start even while no server is up. */
    OWNED(drop_json) json_t *json = inventory_to_json(&node->inventory);
    OWNED(inventory_clear) struct inventory checked = {0};
    return inventory_from_json(json, &checked, err);
}

static bool choose_cgroup(struct node *node, struct error *err) {
    const char *given = node->options.cgroup;
    if (!given) {
        node->cgroup = machine_claim_cgroup("");
    } else if (!text_equal(given, "none")) {
        node->cgroup = path_absolute(given);
        if (!machine_enable_cgroup(node->cgroup, err))
            return fail_prefix(err, "--cgroup: ");
    }
    log_info("Memory limits are enforced by %s%s.", node->cgroup ? "cgroups in " : "sampling",
             node->cgroup ? node->cgroup : "");
    return true;
}

static char *choose_shell(void) {
    char *bash = program_find("bash", "/bin:/usr/bin");
    if (!bash)
        bash = program_find("bash", NULL);
    return bash ? bash : xstrdup("/bin/sh");
}

bool node_discover(struct node *node, struct error *err) {
    const struct worker_options *options = &node->options;
    if (!choose_account(node, err) || !choose_name(node, err) || !read_credentials(node, err) ||
        !read_boot_id(node, err) ||
        !state_dir_open(options->dir, options->checkpoint_root, &node->state_dir, err) ||
        !neighbours_find(&node->state_dir, &node->neighbours, err) ||
        !check_reach(node, node->state_dir.runs, "--dir", err) ||
        !check_reach(node, node->state_dir.checkpoints, "--checkpoint-root", err) ||
        !take_inventory(node, err) || !choose_cgroup(node, err))
        return false;
    node->address = options->address ? xstrdup(options->address) : first_address();
    node->shell = choose_shell();
    node->inherited = variables_to_inherit(environ, &options->pass_env, node->token);
    return true;
}
