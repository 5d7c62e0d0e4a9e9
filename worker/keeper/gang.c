#include "keeper/gang.h"

#include <string.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "keeper/links.h"
#include "keeper/placement.h"
#include "keeper/port.h"

/* Some versions of torchrun look at their processes only every five seconds. */
#define BLAME_PATIENCE (7 * SECOND)

enum step { STEP_ADDRESSES = 1, STEP_DIALLED, STEP_PREPARED };

/* Takes ownership of the value. Gives every rank's, until the next call; NULL if stopped. The wait
 * has no limit of its own: each other rank has its setup_timeout, or is lost. */
static const json_t *pass_barrier(struct keeper *keeper, enum step step, json_t *value) {
    OWNED(drop_json)
    json_t *entry = json_pack("{s:{s:i, s:o}}", "arrived", "step", step, "value", value);
    bool recorded = false;
    while (!keeper_is_stopped(keeper)) {
        if (json_get_integer(keeper->gang.barrier, "step") == step)
            return json_object_get(keeper->gang.barrier, "values");
        recorded = recorded || keeper_record(keeper, json_incref(entry));
        links_wait(keeper, -1, 0, clock_monotonic() + (recorded ? DAY : SECOND));
    }
    return NULL;
}

static void take_members(struct gang *gang, const json_t *values) {
    gang->members = xcalloc(gang->count, sizeof *gang->members);
    for (size_t rank = 0; rank < gang->count; rank++) {
        const json_t *value = json_array_get(values, rank);
        const char *node = json_get_text(value, "node"), *host = json_get_text(value, "address");
        struct member *member = &gang->members[rank];
        *member = (struct member){.node = xstrdup(node ? node : "?"), .link = -1, .call = -1};
        struct error ignored; /* Dialling it will fail. */
        address_resolve(host ? host : "", (int)json_get_integer(value, "port"), &member->address,
                        &ignored);
    }
    const json_t *first = json_array_get(values, 0);
    const char *key = json_get_text(first, "key");
    text_copy(gang->key, sizeof gang->key, key ? key : "");
    gang->master_port = (int)json_get_integer(first, "master_port");
}

static bool learn_addresses(struct keeper *keeper) {
    struct address own;
    if (!links_listen(keeper, &own))
        return false;
    json_t *value = json_pack("{s:s, s:s, s:i}", "node", json_get_text(keeper->plan, "node"),
                              "address", own.text, "port", address_port(&own));
    if (keeper->gang.rank == 0) {
        OWNED(drop_memory) char *key = random_hex(GANG_KEY_SIZE / 2);
        json_object_set_new(value, "key", json_string(key));
        json_object_set_new(value, "master_port",
                            json_integer(port_reserve(&keeper->gang.port_claim)));
    }
    const json_t *values = pass_barrier(keeper, STEP_ADDRESSES, value);
    if (values)
        take_members(&keeper->gang, values);
    return values != NULL;
}

/* The one with this rank's address, else the one through which it has reached another rank. */
static char *find_interface(const struct gang *gang) {
    char *name = address_interface(&gang->members[gang->rank].address);
    struct address near;
    if (!name && address_of_socket(gang->members[gang->rank ? 0 : 1].link, &near))
        name = address_interface(&near);
    return name;
}

static void publish(struct keeper *keeper) {
    const struct gang *gang = &keeper->gang;
    OWNED(buffer_clear) struct buffer hosts = {0};
    for (size_t rank = 0; rank < gang->count; rank++)
        buffer_printf(&hosts, "%s%s", rank ? "," : "", gang->members[rank].address.text);
    OWNED(drop_memory) char *interface = find_interface(gang);
    placement_publish(keeper, &(struct placement){.rank = (int)gang->rank,
                                                  .count = (int)gang->count,
                                                  .hosts = hosts.data,
                                                  .master_port = gang->master_port,
                                                  .interface = interface});
    keeper_note(keeper, "Rank %zu of %zu, on %s at %s (%s), has reached the other ranks.",
                gang->rank, gang->count, gang->members[gang->rank].node,
                gang->members[gang->rank].address.text, interface ? interface : "no interface");
}

bool gang_meet(struct keeper *keeper) {
    if (keeper->gang.count == 1) {
        struct placement alone = {.count = 1,
                                  .hosts = "127.0.0.1",
                                  .master_port = port_reserve(&keeper->gang.port_claim)};
        placement_publish(keeper, &alone);
        return true;
    }
    if (!learn_addresses(keeper) || !links_dial(keeper) ||
        !pass_barrier(keeper, STEP_DIALLED, json_object()) || !links_hear(keeper))
        return false;
    publish(keeper);
    return true;
}

static const struct {
    const char *key, *what, *hint;
} shared_things[] = {
    {"code", "other code",
     "The working dir's URL gave different bytes to each. Name a fixed version in it, or upload "
     "the code."},
    {"lock", "other versions of packages",
     "Nodes with another platform or Python get a lock of their own. Pin runtime_env.python and "
     "the packages, or choose like nodes with node_selector."},
};

/* Only the digests are passed on, since the job's account wrote the file that they come from. */
static json_t *value_of(const json_t *digests) {
    json_t *value = json_object();
    for (size_t i = 0; i < COUNT_OF(shared_things); i++) {
        const char *text = json_get_text(digests, shared_things[i].key);
        if (text && strlen(text) < sizeof(struct digest))
            json_object_set_new(value, shared_things[i].key, json_string(text));
    }
    return value;
}

bool gang_start(struct keeper *keeper, const json_t *digests, struct verdict *verdict) {
    const struct gang *gang = &keeper->gang;
    if (gang->count == 1)
        return true;
    const json_t *values = pass_barrier(keeper, STEP_PREPARED, value_of(digests));
    for (size_t rank = 1; rank < json_array_size(values); rank++) {
        for (size_t i = 0; i < COUNT_OF(shared_things); i++) {
            const char *key = shared_things[i].key;
            if (text_equal(json_get_text(json_array_get(values, rank), key),
                           json_get_text(json_array_get(values, 0), key)))
                continue;
            verdict->hint = xstrdup(shared_things[i].hint);
            return verdict_fail(verdict, "setup",
                                xasprintf("Node %s (rank %zu) got %s than node %s (rank 0).",
                                          gang->members[rank].node, rank, shared_things[i].what,
                                          gang->members[0].node));
        }
    }
    return values != NULL;
}

static bool has_lost_a_peer(const struct keeper *keeper) {
    static const char *const signs[] = {"Connection closed by peer", "Connection reset by peer",
                                        "ncclRemoteError", "remote process exited",
                                        "Connection was likely closed"};
    OWNED(buffer_clear) struct buffer output = {0};
    log_last_output(keeper->log.folder, false, 16 * KIB, &output);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (memmem(buffer_text(&output), output.size, signs[i], strlen(signs[i])))
            return true;
    return false;
}

void gang_yield_blame(struct keeper *keeper, struct verdict *verdict) {
    bool crashed = text_equal(verdict->kind, "exit") || text_equal(verdict->kind, "signal");
    if (keeper->gang.count == 1 || !crashed || !has_lost_a_peer(keeper))
        return;
    int64_t deadline = clock_monotonic() + BLAME_PATIENCE;
    while (!keeper_is_stopped(keeper) && clock_monotonic() < deadline)
        links_wait(keeper, -1, 0, deadline);
    verdict->decided_at = clock_since_boot();
}

void gang_leave(struct keeper *keeper) {
    drop_fd(&keeper->gang.port_claim);
    struct gang *gang = &keeper->gang;
    for (size_t rank = 0; gang->members && rank < gang->count; rank++) {
        free(gang->members[rank].node);
        drop_fd(&gang->members[rank].link);
        drop_fd(&gang->members[rank].call);
    }
    free(TAKE(gang->members));
    json_decref(TAKE(gang->barrier));
    drop_fd(&gang->listener);
    drop_fd(&gang->link_events);
}
