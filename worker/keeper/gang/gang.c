#include "keeper/gang/gang.h"

#include <string.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/text.h"
#include "keeper/gang/links.h"
#include "keeper/gang/port.h"
#include "keeper/gang/rank_variables.h"

/* Some versions of torchrun look at their processes only every five seconds. */
#define ROOT_CAUSE_TIMEOUT (7 * SECOND)

enum step { STEP_ADDRESSES = 1, STEP_CONNECTED, STEP_PREPARED };

/* A rank's value at the first barrier. */
struct contact {
    const char *node, *address;
    int64_t port;
    const char *key; /* These two only from rank 0. */
    int64_t master_port;
};

/* clang-format off */
static const struct message_type contact_message = {MESSAGE(contact,
    {FIELD(contact, node), FIELD_TEXT, REQUIRED},
    {FIELD(contact, address), FIELD_TEXT, REQUIRED},
    {FIELD(contact, port), FIELD_INTEGER, REQUIRED},
    {FIELD(contact, key), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(contact, master_port), FIELD_INTEGER, OMIT_EMPTY})};
/* clang-format on */

/* Gives every rank's value, until the next call; NULL if stopped. The wait has no limit of its own:
 * each other rank has its setup_timeout, or is lost. */
static const json_t *pass_barrier(struct keeper *keeper, enum step step, const char *value) {
    struct record_entry entry = {.arrived = &(struct barrier_arrival){step, value}};
    bool recorded = false;
    while (!keeper_is_stopped(keeper)) {
        if (keeper->gang.barrier.step == step)
            return keeper->gang.barrier.values;
        recorded = recorded || keeper_record(keeper, &entry);
        links_wait(keeper, -1, 0, clock_monotonic() + (recorded ? DAY : SECOND));
    }
    return NULL;
}

/* A rank without a usable address fails later, at the connect. */
static void take_member(struct gang *gang, size_t rank, const json_t *value) {
    struct member *member = &gang->members[rank];
    struct contact contact;
    struct error ignored;
    if (message_decode(&contact_message, value, &contact, &ignored))
        address_resolve(contact.address, (int)contact.port, &member->address, &ignored);
    member->node = xstrdup(contact.node ? contact.node : "?");
    member->link = member->incoming = -1;
    if (rank == 0) {
        text_copy(gang->key, sizeof gang->key, contact.key ? contact.key : "");
        gang->master_port = (int)contact.master_port;
    }
    message_clear(&contact_message, &contact);
}

static bool learn_addresses(struct keeper *keeper) {
    struct gang *gang = &keeper->gang;
    struct address own;
    if (!links_listen(keeper, &own))
        return false;
    OWNED(drop_memory) char *key = gang->rank == 0 ? random_hex(GANG_KEY_SIZE / 2) : NULL;
    struct contact contact = {keeper->launch_plan->node, own.text, address_port(&own), key,
                              gang->rank == 0 ? port_reserve() : 0};
    OWNED(drop_memory) char *value = message_to_text(&contact_message, &contact);
    const json_t *values = pass_barrier(keeper, STEP_ADDRESSES, value);
    if (!values)
        return false;
    gang->members = xcalloc(gang->count, sizeof *gang->members);
    for (size_t rank = 0; rank < gang->count; rank++)
        take_member(gang, rank, json_array_get(values, rank));
    return true;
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
    rank_variables_add(keeper, &(struct rank_layout){.rank = (int)gang->rank,
                                                     .count = (int)gang->count,
                                                     .hosts = hosts.data,
                                                     .master_port = gang->master_port,
                                                     .interface = interface});
    keeper_note(keeper, "Rank %zu of %zu, on %s at %s (%s), has reached the other ranks.",
                gang->rank, gang->count, gang->members[gang->rank].node,
                gang->members[gang->rank].address.text, interface ? interface : "no interface");
}

bool gang_connect(struct keeper *keeper) {
    if (keeper->gang.count == 1) {
        struct rank_layout alone = {
            .count = 1, .hosts = "127.0.0.1", .master_port = port_reserve()};
        rank_variables_add(keeper, &alone);
        return true;
    }
    if (!learn_addresses(keeper) || !links_connect(keeper) ||
        !pass_barrier(keeper, STEP_CONNECTED, "{}") || !links_accept(keeper))
        return false;
    publish(keeper);
    return true;
}

/* The job's account wrote the file that it comes from. */
static const char *if_digest(const char *text) {
    return text && strlen(text) < sizeof(struct digest) ? text : NULL;
}

static void digests_clear(struct setup_digests *digests) {
    message_clear(&setup_digests_message, digests);
}

static struct setup_digests digests_of(const json_t *values, size_t rank) {
    struct setup_digests digests;
    message_decode(&setup_digests_message, json_array_get(values, rank), &digests,
                   &(struct error){0});
    return digests;
}

static bool fail_mismatch(const struct gang *gang, size_t rank, const char *what, const char *hint,
                          struct outcome *outcome) {
    outcome->hint = xstrdup(hint);
    return outcome_fail(outcome, FAILURE_SETUP,
                        xasprintf("Node %s (rank %zu) got %s than node %s (rank 0).",
                                  gang->members[rank].node, rank, what, gang->members[0].node));
}

bool gang_start(struct keeper *keeper, const struct setup_digests *digests,
                struct outcome *outcome) {
    const struct gang *gang = &keeper->gang;
    if (gang->count == 1)
        return true;
    struct setup_digests own = {0};
    if (digests)
        own = (struct setup_digests){if_digest(digests->code), if_digest(digests->lock)};
    OWNED(drop_memory) char *value = message_to_text(&setup_digests_message, &own);
    const json_t *values = pass_barrier(keeper, STEP_PREPARED, value);
    OWNED(digests_clear) struct setup_digests first = digests_of(values, 0);
    for (size_t rank = 1; values && rank < gang->count; rank++) {
        OWNED(digests_clear) struct setup_digests other = digests_of(values, rank);
        if (!text_equal(other.code, first.code))
            return fail_mismatch(gang, rank, "other code",
                                 "The working dir's URL gave different bytes to each. Name a fixed "
                                 "version in it, or upload the code.",
                                 outcome);
        if (!text_equal(other.lock, first.lock))
            return fail_mismatch(
                gang, rank, "other versions of packages",
                "Nodes with another platform or Python get a lock of their own. Pin "
                "runtime_env.python and the packages, or choose like nodes with node_selector.",
                outcome);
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

void gang_wait_for_root_cause(struct keeper *keeper, struct outcome *outcome) {
    bool crashed = outcome->kind == FAILURE_EXIT || outcome->kind == FAILURE_SIGNAL;
    if (keeper->gang.count == 1 || !crashed || !has_lost_a_peer(keeper))
        return;
    int64_t deadline = clock_monotonic() + ROOT_CAUSE_TIMEOUT;
    while (!keeper_is_stopped(keeper) && clock_monotonic() < deadline)
        links_wait(keeper, -1, 0, deadline);
    outcome->decided_at = clock_since_boot();
}
