#include "queue/fit.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static const char *wants_conda(const struct demand *demand) {
    return demand->tools & TOOL_CONDA ? "" : NULL;
}

static bool has_conda(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->conda != NULL;
}

static const char *wants_python(const struct demand *demand) {
    return !(demand->tools & TOOL_PYTHON) ? NULL : demand->python ? demand->python : "";
}

bool fit_has_own_python(const struct inventory *inventory, const char *wanted) {
    for (size_t i = 0; i < inventory->pythons.count; i++)
        if (python_version_matches(inventory->pythons.items[i], wanted))
            return true;
    return false;
}

static bool has_python(const struct inventory *inventory, const char *wanted) {
    return fit_has_own_python(inventory, wanted) ||
           (*wanted && inventory->conda && inventory->abilities & ABILITY_PROJECTS &&
            python_series_for(wanted, NULL, &(struct python_series){0}));
}

static const char *wants_own_python(const struct demand *demand) {
    return demand->system_packages ? demand->python : NULL;
}

static const struct strings *pythons_of(const struct inventory *inventory) {
    return &inventory->pythons;
}

static const char *wants_mounts(const struct demand *demand) {
    return demand->tools & ABILITY_MOUNTS ? "" : NULL;
}

static bool has_mounts(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->abilities & ABILITY_MOUNTS;
}

static const char *wants_checkpoints(const struct demand *demand) {
    return demand->tools & ABILITY_CHECKPOINTS ? "" : NULL;
}

static bool has_checkpoints(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->abilities & ABILITY_CHECKPOINTS;
}

static const char *wants_sandbox(const struct demand *demand) {
    return demand->tools & ABILITY_SANDBOX ? "" : NULL;
}

static bool has_sandbox(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->abilities & ABILITY_SANDBOX;
}

static const char *why_no_sandbox(const struct inventory *inventory) {
    return inventory_why_unable(inventory, ABILITY_SANDBOX);
}

static const char *wants_images(const struct demand *demand) {
    return demand->tools & ABILITY_IMAGES ? "" : NULL;
}

static bool has_images(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->abilities & ABILITY_IMAGES;
}

static const char *why_no_images(const struct inventory *inventory) {
    return inventory_why_unable(inventory, ABILITY_IMAGES);
}

#define FIX_IT "Fix that on a node, and restart its worker"
static const char *wants_debugging(const struct demand *demand) {
    return demand->tools & ABILITY_DEBUGGING ? "" : NULL;
}

static bool has_debugging(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->abilities & ABILITY_DEBUGGING;
}

static const char *wants_projects(const struct demand *demand) {
    return demand->tools & ABILITY_PROJECTS ? "" : NULL;
}

static bool has_projects(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->abilities & ABILITY_PROJECTS;
}

static const char *wants_curves(const struct demand *demand) {
    return demand->tools & ABILITY_CURVES ? "" : NULL;
}

static bool has_curves(const struct inventory *inventory, const char *wanted) {
    (void)wanted;
    return inventory->abilities & ABILITY_CURVES;
}

#define UPGRADE "Upgrade the worker of a node to this release"

const struct capability capabilities[] = {
    {"support for images", FIX_IT, wants_images, has_images, NULL, why_no_images},
    {"support for sandboxes", FIX_IT, wants_sandbox, has_sandbox, NULL, why_no_sandbox},
    {"support for mounts", UPGRADE, wants_mounts, has_mounts, NULL, NULL},
    {"support for saved checkpoints", UPGRADE, wants_checkpoints, has_checkpoints, NULL, NULL},
    {"support for on_hang, stall_after, warn_signal and debug_hold", UPGRADE, wants_debugging,
     has_debugging, NULL, NULL},
    {"support for extras, groups, build_after, script and newer kinds of project", UPGRADE,
     wants_projects, has_projects, NULL, NULL},
    {"support for metrics", UPGRADE, wants_curves, has_curves, NULL, NULL},
    {"conda", "Install micromamba, mamba or conda on a node and restart its worker", wants_conda,
     has_conda, NULL, NULL},
    {"Python", "Install that Python or micromamba on a node and restart its worker", wants_python,
     has_python, pythons_of, NULL},
    {"preinstalled Python",
     "With system_packages it cannot come from conda. Install it on a node and restart its worker",
     wants_own_python, fit_has_own_python, pythons_of, NULL},
    {0},
};

/* The planner tests one GPU for all that are alike, so this compares whatever gpu_suits reads. */
bool gpus_are_alike(const struct gpu *a, const struct gpu *b) {
    return a->memory == b->memory && a->mig == b->mig && text_equal(a->model, b->model);
}

/* A number matches only whole: an A10 is no A100. */
static bool model_matches(const char *model, const char *wanted) {
    size_t size = strlen(wanted);
    for (const char *at = model; size && (at = strcasestr(at, wanted)); at++) {
        bool cuts_start =
            at > model && isdigit((unsigned char)at[-1]) && isdigit((unsigned char)*at);
        bool cuts_end = isdigit((unsigned char)at[size - 1]) && isdigit((unsigned char)at[size]);
        if (!cuts_start && !cuts_end)
            return true;
    }
    return size == 0;
}

/* The size on the card's label. The driver keeps a little of it: an "80GB" H100 shows 81,559 MiB.
 * Cards of up to 48 GB may give a sixteenth to error correction: a "24GB" A10 shows 23,028. */
static int64_t labelled_memory(int64_t shown) {
    int64_t step = 4 * GIB, rounded = (shown + step - 1) / step * step;
    if (rounded <= 48 * GIB && shown >= rounded / 16 * 15 - 64 * MIB)
        return rounded;
    return (shown + GIB - 1) / GIB * GIB;
}

static bool gpu_suits(const struct demand *demand, const struct gpu *gpu) {
    /* CUDA shows a process only one MIG slice, however many it is given. */
    return (!gpu->mig || demand->gpus <= WHOLE) &&
           labelled_memory(gpu->memory) >= demand->gpu_memory &&
           (!demand->gpu_model || (gpu->model && model_matches(gpu->model, demand->gpu_model)));
}

uint64_t fit_usable_gpus(const struct demand *demand, const struct inventory *inventory) {
    uint64_t usable = 0;
    for (size_t slot = 0; demand->gpus && slot < inventory->gpu_count; slot++)
        usable |= (uint64_t)gpu_suits(demand, &inventory->gpus[slot]) << slot;
    return usable;
}

const char *label_value(const struct inventory *inventory, const char *key) {
    for (size_t i = 0; i < inventory->label_count; i++)
        if (text_equal(inventory->labels[i].key, key))
            return inventory->labels[i].value;
    return NULL;
}

static const struct label_rule *broken_rule(const struct selector *selector,
                                            const struct inventory *inventory) {
    for (size_t i = 0; selector && i < selector->count; i++) {
        const struct label_rule *rule = &selector->rules[i];
        if (strings_contain(&rule->values, label_value(inventory, rule->key)) == rule->negated)
            return rule;
    }
    return NULL;
}

const char *fit_missing_volume(const struct demand *demand, const struct inventory *inventory) {
    const struct data_demand *data = &demand->data;
    for (size_t i = 0; i < data->volumes.count; i++) {
        const struct volume *volume = inventory_volume(inventory, data->volumes.items[i]);
        if (!volume || (data->owner && !volume_admits(volume, data->owner)))
            return data->volumes.items[i];
    }
    return NULL;
}

struct lack fit_feature_lack(const struct demand *demand, const struct selector *of_queue,
                             const struct inventory *inventory) {
    const struct label_rule *rule = broken_rule(&demand->selector, inventory);
    if (rule || (rule = broken_rule(of_queue, inventory)))
        return (struct lack){LACK_LABEL, .rule = rule};
    for (const struct capability *it = capabilities; it->name; it++)
        if (it->wanted(demand) && !it->is_present(inventory, it->wanted(demand)))
            return (struct lack){LACK_CAPABILITY, .capability = it};
    const char *volume = fit_missing_volume(demand, inventory);
    return (struct lack){volume ? LACK_VOLUME : LACK_NOTHING, .volume = volume};
}

struct lack fit_lack(const struct demand *demand, const struct selector *of_queue,
                     const struct inventory *inventory) {
    OWNED(room_close) struct room idle = {0};
    room_open(&idle, inventory);
    for (size_t resource = RESOURCE_CUSTOM + demand->custom.count; resource-- > 0;)
        if (room_has(&idle, demand, idle.idle_gpus, resource) < demand_wants(demand, resource))
            return (struct lack){LACK_AMOUNT, .resource = resource};
    struct lack lack = fit_feature_lack(demand, of_queue, inventory);
    if (lack.kind < LACK_GPU_KIND && !room_fits(&idle, demand, fit_usable_gpus(demand, inventory)))
        return (struct lack){.kind = LACK_GPU_KIND};
    return lack;
}

const char *fit_lack_reason(struct lack lack, const struct inventory *inventory) {
    return lack.kind == LACK_CAPABILITY && lack.capability->why_absent
               ? lack.capability->why_absent(inventory)
               : NULL;
}
