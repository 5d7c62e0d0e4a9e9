#include "worker/runs/walls_plan_builder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "worker/gpu/access.h"
#include "worker/node/node_health.h"
#include "worker/runs/variables.h"

/* They name the node's mirrors. Logins, such as .netrc, are not among them. */
static const char *const settings_in_home[] = {".config/pip",
                                               ".pip",
                                               ".config/uv",
                                               ".condarc",
                                               ".mambarc",
                                               ".conda/envs",
                                               ".conda/environments.txt"};
static const char *const settings_of_node[] = {"/etc/pip.conf", "/etc/uv"};
/* For names of hosts and accounts, and for the GPUs' driver. */
static const char *const services_in_run[] = {
    "/etc/resolv.conf",         "/run/nscd",
    "/run/systemd/resolve",     "/run/nvidia",
    "/run/nvidia-persistenced", "/run/nvidia-fabricmanager"};
static const char *const authorities[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt"};

bool walls_are_needed(const struct node *node, const struct job_spec *spec) {
    return node->options.sandbox || job_spec_wants_walls(spec);
}

static struct shown_path *show_at(struct walls_plan *plan, const char *source, const char *path) {
    struct shown_path *shown = APPEND(plan->shown.items, plan->shown.count);
    *shown = (struct shown_path){xstrdup(source), xstrdup(path), .is_optional = false};
    return shown;
}

static bool is_shown(const struct walls_plan *plan, const char *path) {
    for (size_t i = 0; i < plan->shown.count; i++)
        if (text_equal(plan->shown.items[i].path, path))
            return true;
    return false;
}

static void show_if_there(struct walls_plan *plan, const char *path) {
    if (path && *path == '/' && !is_shown(plan, path))
        show_at(plan, path, path)->is_optional = true;
}

static bool lies_in_hidden(const struct walls_plan *plan, const char *path) {
    for (size_t i = 0; i < plan->hidden.count; i++)
        if (path_lies_in(path, plan->hidden.items[i]))
            return true;
    return false;
}

/* A sandbox has the rest of the node's files anyway. */
static void bring_back(struct walls_plan *plan, const char *path) {
    OWNED(drop_memory) char *real = path && *path == '/' ? realpath(path, NULL) : NULL;
    if (real && !strings_contain(&plan->hidden, real) &&
        (lies_in_hidden(plan, real) || lies_in_hidden(plan, path)))
        show_if_there(plan, path);
}

/* All that lies around the `bin` of a program. */
static void bring_back_prefix(struct walls_plan *plan, const char *program, const char *mark) {
    OWNED(drop_memory) char *bin = path_parent(program), *prefix = path_parent(bin);
    OWNED(drop_memory) char *marker = path_join(prefix, mark);
    if (access(marker, F_OK) == 0)
        bring_back(plan, prefix);
}

static void bring_back_tools(const struct node *node, struct walls_plan *plan) {
    const struct tools *tools = &node->tools;
    for (size_t i = 0; i < tools->pythons.count; i++) {
        OWNED(drop_memory) char *real = realpath(tools->pythons.items[i], NULL);
        bring_back_prefix(plan, tools->pythons.items[i], "pyvenv.cfg");
        if (real)
            bring_back_prefix(plan, real, "lib");
    }
    bring_back(plan, tools->uv);
    bring_back(plan, tools->conda);
    if (tools->conda)
        bring_back_prefix(plan, tools->conda, "conda-meta");
}

/* Not those that name where a tool writes, which would cover the image's own folders. */
static bool names_input_of_installers(const char *name) {
    static const char *const endings[] = {"_CERT",        "_CERT_FILE",  "_CERT_DIR",
                                          "_CA_BUNDLE",   "_CAINFO",     "_FIND_LINKS",
                                          "_CONFIG_FILE", "_CONSTRAINT", "_OVERRIDE"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return false;
}

/* What the worker's variables name, they name for its jobs. */
static void show_named_paths(struct walls_plan *plan, const json_t *inherited, bool is_image) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)inherited, name, value) {
        OWNED(strings_clear) struct strings paths = {0};
        strings_split(&paths, json_string_value(value), ':');
        for (size_t i = 0; i < paths.count; i++) {
            const char *path = paths.items[i];
            OWNED(drop_memory) char *above = path_parent(path);
            if (!is_image)
                bring_back(plan, text_equal(path_name(path), "shims") ? above : path);
            else if (names_input_of_installers(name) && !text_starts_with(path, "//"))
                show_if_there(plan, path);
        }
    }
}

static void show_our_programs(struct walls_plan *plan, const char *folder) {
    static const char *const names[] = {"jobsubmit", "jobsubmit-setup", "jobsubmit-launch"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        OWNED(drop_memory) char *source = program_beside(names[i]);
        OWNED(drop_memory) char *path = folder ? path_join(folder, names[i]) : xstrdup(source);
        if (folder || lies_in_hidden(plan, source))
            show_at(plan, source, path);
    }
}

static void plan_sandbox(const struct node *node, const json_t *inherited, const char *home,
                         struct walls_plan *plan) {
    for (size_t i = 0; i < COUNT_OF(settings_in_home); i++) {
        OWNED(drop_memory) char *source = path_join(home, settings_in_home[i]);
        OWNED(drop_memory) char *path = path_join(node->state_dir.home, settings_in_home[i]);
        show_at(plan, source, path)->is_optional = true;
    }
    OWNED(drop_memory) char *environments = path_join(home, ".conda/envs");
    bring_back(plan, environments); /* Their programs know that path. */
    for (size_t i = 0; i < COUNT_OF(services_in_run); i++)
        bring_back(plan, services_in_run[i]);
    show_our_programs(plan, NULL);
    bring_back(plan, node->state_dir.python);
    bring_back_tools(node, plan);
    show_named_paths(plan, inherited, false);
}

static void show_driver(struct walls_plan *plan, const struct gpu_access *access) {
    for (const struct driver_file *it = access->files; it < access->files + access->file_count;
         it++) {
        OWNED(drop_memory) char *path = path_join(it->is_program ? KIT_BIN : KIT_DRIVER, it->name);
        show_at(plan, it->path, path);
    }
    show_if_there(plan, access->wsl_folder);
    plan->has_driver = access->file_count > 0;
}

static void plan_image(const struct node *node, const json_t *inherited, const char *url,
                       struct walls_plan *plan) {
    plan->loader = xstrdup(node->walls.loader);
    strings_extend(&plan->library_folders, &node->walls.library_folders);
    show_our_programs(plan, KIT_PROGRAMS);
    if (node->state_dir.python)
        show_at(plan, node->state_dir.python, KIT_PYTHON);
    if (node->tools.uv)
        show_at(plan, node->tools.uv, KIT_UV)->is_optional = true;
    show_if_there(plan, "/etc/resolv.conf");
    show_if_there(plan, "/etc/hosts");
    for (size_t i = 0; i < COUNT_OF(authorities); i++)
        if (!node->ca_file && text_starts_with(url, "https:"))
            show_if_there(plan, authorities[i]);
    show_named_paths(plan, inherited, true);
    for (size_t i = 0; i < COUNT_OF(settings_of_node); i++) {
        struct shown_path *shown = show_at(plan, settings_of_node[i], settings_of_node[i]);
        shown->is_optional = shown->yields = true;
    }
}

/* A system account's home may be a folder such as /bin, which is not its own. */
static void add_home(struct strings *paths, const struct account *account, const char *home) {
    OWNED(drop_memory) char *real = home ? realpath(home, NULL) : NULL;
    struct stat folder;
    if (real && !text_equal(real, "/") && stat(real, &folder) == 0 && folder.st_uid == account->uid)
        strings_add(paths, real);
}

/* The name of a volume with that path which the job mounts, or NULL. */
static const char *mounted_volume(const struct node *node, const struct job_spec *spec,
                                  const char *path) {
    for (const struct job_mount *it = spec->mounts.items;
         it < spec->mounts.items + spec->mounts.count; it++) {
        const struct volume *volume =
            it->kind == MOUNT_VOLUME ? inventory_volume(&node->inventory, it->name) : NULL;
        if (volume && text_equal(volume->path, path))
            return it->name;
    }
    return NULL;
}

static bool list_hidden(const struct node *node, const struct account *account, const char *owner,
                        struct launch_plan *launch_plan, struct error *err) {
    OWNED(strings_clear) struct strings unless_mounted = {0};
    add_home(&unless_mounted, account, account->home);
    add_home(&unless_mounted, account, variables_home_of(node, account));
    for (size_t i = 0; i < node->inventory.volume_count; i++)
        if (!volume_admits(&node->inventory.volumes[i], owner))
            strings_add(&unless_mounted, node->inventory.volumes[i].path);
    struct strings *hidden = &launch_plan->walls->hidden;
    strings_extend(hidden, &node->walls.hidden);
    for (size_t i = 0; i < hidden->count; i++) {
        const char *volume = mounted_volume(node, &launch_plan->spec, hidden->items[i]);
        if (volume)
            return fail(err, ERROR_INVALID,
                        "The volume %s is %s, which this node hides from sandboxes and images. The "
                        "worker can offer a folder inside it.",
                        volume, hidden->items[i]);
    }
    for (size_t i = 0; i < unless_mounted.count; i++)
        if (!mounted_volume(node, &launch_plan->spec, unless_mounted.items[i]) &&
            !strings_contain(hidden, unless_mounted.items[i]))
            strings_add(hidden, unless_mounted.items[i]);
    return true;
}

bool walls_plan_build(const struct node *node, const struct assignment *assignment,
                      const struct account *account, const json_t *inherited,
                      struct launch_plan *launch_plan, struct error *err) {
    bool is_image = launch_plan->spec.runtime_env.image != NULL;
    /* The scheduler has seen to it, unless the worker has been started anew since. */
    const char *lack = is_image ? node->inventory.why_no_images : node->inventory.why_no_sandbox;
    if (lack)
        return fail(err, ERROR_INTERNAL, "This node can no longer give a job %s. %s",
                    is_image ? "an image" : "a sandbox", lack);
    struct walls_plan *plan = launch_plan->walls;
    plan->account = xstrdup(account->name);
    OWNED(gpu_access_clear) struct gpu_access access = {0};
    if (!list_hidden(node, account, assignment->owner, launch_plan, err) ||
        !gpu_access_find(&node->gpu_source, &node->inventory, assignment->gpus, &access, err))
        return false;
    if (is_image && access.why_no_driver)
        return fail(err, ERROR_INVALID, "%s", access.why_no_driver);
    strings_extend(&plan->devices, &access.devices);
    paths_matching("/dev", "infiniband/{uverbs*,rdma_cm}", &plan->devices);
    if (is_image) {
        plan_image(node, inherited, json_get_text(launch_plan->variables, "JOBSUBMIT_URL"), plan);
        show_driver(plan, &access);
    } else {
        plan->home = xstrdup(node->state_dir.home);
        plan_sandbox(node, inherited, variables_home_of(node, account), plan);
    }
    /* A file that holds the server's key too stays hidden. */
    if (!strings_contain(&plan->hidden, node->ca_file))
        show_if_there(plan, node->ca_file);
    return true;
}

struct image_plan *image_plan_build(const struct node *node, const struct account *account) {
    struct image_plan *plan = NEW(
        image_plan, .cache = xstrdup(node->state_dir.images), .skopeo = xstrdup(node->walls.skopeo),
        .umoci = xstrdup(node->walls.umoci), .home = xstrdup(variables_home_of(node, account)),
        .uid = account->uid, .min_free_disk = node_min_free_disk(node));
    strings_extend(&plan->insecure_registries, &node->options.insecure_registries);
    return plan;
}
