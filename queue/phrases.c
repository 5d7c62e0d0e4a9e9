#include "queue/phrases.h"

#include <inttypes.h>

#include "base/text.h"

void add_separator(struct buffer *out, size_t index, size_t count) {
    buffer_add_text(out, index == 0 ? "" : index + 1 == count ? " and " : ", ");
}

static void add_number(struct buffer *out, size_t resource, int64_t amount) {
    buffer_add_text(out, (resource == RESOURCE_MEMORY ? format_size : format_amount)(amount).text);
}

static void add_unit(struct buffer *out, const struct demand *demand, size_t resource,
                     int64_t amount) {
    if (resource >= RESOURCE_CUSTOM)
        buffer_printf(out, " %s", resource_name(demand, resource));
    else if (resource == RESOURCE_MEMORY)
        buffer_add_text(out, " of memory");
    else
        buffer_printf(out, " %s%s%s%s",
                      resource == RESOURCE_GPUS && demand->gpu_model ? demand->gpu_model : "",
                      resource == RESOURCE_GPUS && demand->gpu_model ? " " : "",
                      resource == RESOURCE_GPUS ? "GPU" : "CPU",
                      amount && amount <= WHOLE ? "" : "s");
    if (resource == RESOURCE_GPUS && demand->gpu_memory)
        buffer_printf(out, " of %s or more", format_size(demand->gpu_memory).text);
}

/* "4 GPUs", "16 GiB of memory", "2 licence". */
static void add_amount(struct buffer *out, const struct demand *demand, size_t resource,
                       int64_t amount) {
    add_number(out, resource, amount);
    add_unit(out, demand, resource, amount);
}

void add_demand(struct buffer *out, const struct demand *demand) {
    size_t resources = RESOURCE_CUSTOM + demand->custom.count, count = 0;
    for (size_t r = 0; r < resources; r++)
        count += demand_wants(demand, r) > 0;
    if (!count)
        buffer_add_text(out, "0 CPUs");
    for (size_t r = 0, index = 0; r < resources; r++)
        if (demand_wants(demand, r)) {
            add_separator(out, index++, count);
            add_amount(out, demand, r, demand_wants(demand, r));
        }
}

void add_needs(struct buffer *out, const struct demand *demand) {
    add_demand(out, demand);
    if (demand->nodes > 1)
        buffer_printf(out, " on each of %d nodes", (int)demand->nodes);
    else
        buffer_add_text(out, " on one node");
}

void add_shortage(struct buffer *out, const struct group *group, const struct node *node,
                  const struct room *room, bool with_totals) {
    const struct demand *demand = group->demand;
    uint64_t usable = group->usable[node->class_index];
    size_t resources = RESOURCE_CUSTOM + demand->custom.count, count = 0;
    for (size_t r = 0; r < resources; r++)
        count += room_has(room, demand, usable, r) < demand_wants(demand, r);
    OWNED(room_close) struct room idle = {0};
    room_open(&idle, room->inventory);
    for (size_t r = 0, index = 0; r < resources; r++) {
        int64_t amount = room_has(room, demand, usable, r);
        if (amount >= demand_wants(demand, r))
            continue;
        add_separator(out, index++, count);
        if (with_totals) {
            add_number(out, r, amount);
            buffer_add_text(out, " of ");
        }
        add_amount(out, demand, r, with_totals ? room_has(&idle, demand, usable, r) : amount);
    }
}

static void add_gpu_kind(struct strings *parts, const struct inventory *inventory, size_t slot) {
    const struct gpu *gpu = &inventory->gpus[slot];
    size_t count = 0;
    for (size_t other = 0; other < inventory->gpu_count; other++) {
        if (!gpus_are_alike(gpu, &inventory->gpus[other]))
            continue;
        if (other < slot)
            return;
        count++;
    }
    strings_addf(parts, "%zu %s%s (%s, %s)", count, gpu->mig ? "MIG slice" : "GPU",
                 count == 1 ? "" : "s", gpu->model ? gpu->model : "model unknown",
                 gpu->memory ? format_size(gpu->memory).text : "memory unknown");
}

void add_inventory(struct buffer *out, const struct inventory *inventory) {
    OWNED(strings_clear) struct strings parts = {0};
    for (size_t slot = 0; slot < inventory->gpu_count; slot++)
        add_gpu_kind(&parts, inventory, slot);
    strings_addf(&parts, "%s CPU%s", format_amount(inventory->cpus).text,
                 inventory->cpus == WHOLE ? "" : "s");
    strings_addf(&parts, "%s of memory", format_size(inventory->memory).text);
    for (size_t i = 0; i < inventory->custom.count; i++)
        strings_addf(&parts, "%s %s", format_amount(inventory->custom.items[i].amount).text,
                     inventory->custom.items[i].name);
    for (size_t i = 0; i < parts.count; i++) {
        add_separator(out, i, parts.count);
        buffer_add_text(out, parts.items[i]);
    }
}

void add_label_rule(struct buffer *out, const struct label_rule *rule) {
    OWNED(drop_memory) char *values = strings_join(&rule->values, ",");
    char shown[200];
    text_copy(shown, sizeof shown, values);
    buffer_printf(out, "%s%s%s%s", rule->key, rule->negated ? "!=" : "=", shown,
                  text_equal(shown, values) ? "" : "...");
}

void add_capability(struct buffer *out, const struct capability *capability,
                    const struct demand *demand) {
    const char *wanted = capability->wanted(demand);
    buffer_printf(out, "%s%s%s", capability->name, *wanted ? " " : "", wanted);
}

void add_job(struct buffer *out, const char *id, const char *name) {
    buffer_printf(out, "%.8s", id);
    if (name)
        buffer_printf(out, " (%s)", name);
}

void add_quota_amount(struct buffer *out, size_t kind, int64_t amount) {
    if (kind >= QUOTA_RUNNING)
        buffer_printf(out, "%" PRId64 " job%s", amount, amount == 1 ? "" : "s");
    else
        add_amount(out, &(struct demand){0}, kind, amount);
}

void add_limit(struct buffer *out, const struct group *group, const struct excess *excess) {
    const struct shape *shape = group->shape;
    if (excess->scope == SCOPE_QUEUE)
        buffer_printf(out, "Queue %s", shape->queue);
    else if (excess->scope == SCOPE_OWNER)
        buffer_printf(out, "In queue %s, owner %s", shape->queue, shape->owner);
    else
        buffer_printf(out, "In queue %s, share key %s", shape->queue, shape->share_key);
    buffer_add_text(out, excess->kind == QUOTA_RUNNING ? " may run " : " may use ");
    add_quota_amount(out, excess->kind, excess->limit);
    buffer_add_text(out, " at a time");
}
