#include "service/workers/workers.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/map.h"
#include "job/fields.h"
#include "job/inventory.h"
#include "job/spec.h"
#include "protocol/version.h"
#include "service/auth/keys.h"
#include "service/service.h"

#define MAX_WORD 128
#define MAX_TROUBLE 1024
#define MAX_CHECKPOINTS 1000

static bool require_text(const json_t *message, const char *key, const char **out,
                         struct error *err) {
    struct section section = {message, ""};
    *out = NULL;
    return field_text(section, key, MAX_WORD, out, err) &&
           (*out || fail_member(err, section, key, "is required."));
}

bool sender_parse(const json_t *message, struct sender *out, struct error *err) {
    const char *identity, *boot_id;
    if (!require_text(message, "identity", &identity, err) ||
        !require_text(message, "boot_id", &boot_id, err))
        return false;
    OWNED(drop_memory) char *both = xasprintf("%s\n%s", identity, boot_id);
    *out = (struct sender){json_get_integer(message, "node"), digest_of(both, strlen(both))};
    return true;
}

static json_t *worker_settings(const struct service *service) {
    const struct service_options *options = &service->options;
    return json_pack("{so so so so sI sI}", "heartbeat",
                     json_thousandths(service_heartbeat(service)), "warn_after",
                     json_thousandths(options->warn_after), "stall_after",
                     json_thousandths(options->stall_after), "node_timeout",
                     json_thousandths(options->node_timeout), "max_log",
                     (json_int_t)options->max_log, "max_outputs", (json_int_t)options->max_outputs);
}

static bool check_protocol(const json_t *message, const char *name, const char *version,
                           struct error *err) {
    int64_t protocol = json_get_integer(message, "protocol");
    if (protocol >= OLDEST_WORKER_PROTOCOL && protocol <= WORKER_PROTOCOL)
        return true;
    error_set(err, ERROR_UNPROCESSABLE,
              "Worker %s (version %s) speaks protocol %" PRId64
              ", and this server (version " JOBSUBMIT_VERSION ") speaks %d to %d; upgrade the %s.",
              name, version, protocol, OLDEST_WORKER_PROTOCOL, WORKER_PROTOCOL,
              protocol > WORKER_PROTOCOL ? "server" : "worker");
    err->code = "protocol_mismatch";
    log_warning("%s", err->message);
    return false;
}

/* The inventory as it is stored: checked, and with the label that every node has. */
static bool read_inventory(const json_t *message, const char *name, char **out, struct error *err) {
    OWNED(inventory_clear) struct inventory inventory = {0};
    if (!inventory_from_json(json_object_get(message, "inventory"), &inventory, err))
        return false;
    OWNED(drop_json) json_t *json = inventory_to_json(&inventory);
    json_object_set_new(json_object_get(json, "labels"), "name", json_string(name));
    *out = json_to_text(json);
    return true;
}

bool workers_join(struct service *service, const json_t *message, json_t **reply,
                  struct error *err) {
    const char *name, *version, *address = NULL;
    struct sender sender;
    OWNED(drop_memory) char *inventory = NULL;
    if (!require_text(message, "name", &name, err) ||
        !require_text(message, "version", &version, err) ||
        !check_protocol(message, name, version, err) || !sender_parse(message, &sender, err) ||
        !field_text((struct section){message, ""}, "address", 255, &address, err) ||
        !read_inventory(message, name, &inventory, err))
        return false;
    if (!name_is_valid(name))
        return fail_field(err, "name", "A node's name has up to 64 letters, digits and ._@-.");

    const char *identity = json_get_text(message, "identity");
    struct digest identity_hash = digest_of(identity, strlen(identity));
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->workers, sql_join_node, &rows, err, TEXT(name),
                     TEXT(identity_hash.hex), TEXT(sender.session.hex), TEXT(address),
                     TEXT(version), TEXT(inventory), INTEGER(service_silence_limit(service))))
        return false;
    log_info("Node %s joined.", name);
    inbox_sync(service->inbox, false);
    *reply = json_pack("{si ss sI so}", "protocol", WORKER_PROTOCOL, "version", JOBSUBMIT_VERSION,
                       "node", (json_int_t)rows_integer(rows, 0, "node"), "settings",
                       worker_settings(service));
    return true;
}

/* The three lists of a poll's reply, without their brackets. */
struct orders {
    struct buffer start, update, drop;
};

static void orders_clear(struct orders *orders) {
    buffer_clear(&orders->start);
    buffer_clear(&orders->update);
    buffer_clear(&orders->drop);
}

static struct buffer *next_element(struct buffer *list) {
    if (list->size > 0)
        buffer_add_byte(list, ',');
    return list;
}

static bool order_start(const struct service *service, const struct rows *rows, int row,
                        struct buffer *out, struct error *err) {
    const char *job_id = rows_text(rows, row, "job_id");
    int64_t run = rows_integer(rows, row, "run");
    size_t size;
    const char *sealed = rows_bytes(rows, row, "secrets", &size);
    OWNED(drop_json) json_t *secrets = NULL;
    if (!keys_unseal(service->keys, rows_text(rows, row, "sealed_for"), sealed, size, &secrets,
                     err))
        return false;
    OWNED(drop_memory) char *token = auth_job_token(service, run, job_id);
    buffer_printf(next_element(out),
                  "{\"run\":%" PRId64 ",\"revision\":%" PRId64 ",\"job_id\":\"%s\","
                  "\"attempt\":%" PRId64 ",\"rank\":%" PRId64 ",\"gpus\":%s,\"token\":\"%s\","
                  "\"checkpoint\":\"%s\",\"spec\":%s,\"owner\":",
                  run, rows_integer(rows, row, "revision"), job_id,
                  rows_integer(rows, row, "attempt"), rows_integer(rows, row, "rank"),
                  rows_text(rows, row, "gpus"), token, rows_text(rows, row, "checkpoint"),
                  rows_text(rows, row, "spec"));
    buffer_add_json_string(out, rows_text(rows, row, "owner"));
    buffer_add_text(out, ",\"account\":");
    buffer_add_json_string(out, rows_text(rows, row, "account"));
    if (rows_is_null(rows, row, "params"))
        buffer_add_text(out, ",\"index\":null,\"params\":null");
    else
        buffer_printf(out, ",\"index\":%" PRId64 ",\"params\":%s", rows_integer(rows, row, "index"),
                      rows_text(rows, row, "params"));
    buffer_add_text(out, ",\"secrets\":");
    buffer_add_json(out, secrets);
    buffer_add_byte(out, '}');
    return true;
}

static void order_update(const struct rows *rows, int row, struct buffer *out) {
    const char *time_limit = rows_text(rows, row, "time_limit");
    const char *barrier = rows_text(rows, row, "barrier");
    buffer_printf(next_element(out),
                  "{\"run\":%" PRId64 ",\"revision\":%" PRId64
                  ",\"stop\":%s,\"time_limit\":%s,\"barrier\":%s}",
                  rows_integer(rows, row, "run"), rows_integer(rows, row, "revision"),
                  rows_bool(rows, row, "stop") ? "true" : "false", time_limit ? time_limit : "null",
                  barrier ? barrier : "null");
}

static void drop_map(struct map *map) {
    map_clear(map, NULL);
}

/* Compares the runs that the node holds with those that it should. */
static bool make_orders(const struct service *service, const json_t *held, const struct rows *open,
                        struct orders *out, struct error *err) {
    OWNED(drop_map) struct map unmatched = {0};
    size_t index;
    json_t *entry;
    json_array_foreach (held, index, entry) {
        int64_t run = json_get_integer(entry, "run");
        map_put(&unmatched, &run, sizeof run, entry);
    }
    for (int row = 0; row < rows_count(open); row++) {
        int64_t run = rows_integer(open, row, "run");
        entry = map_remove(&unmatched, &run, sizeof run);
        if (!entry && !order_start(service, open, row, &out->start, err))
            return false;
        if (entry && json_get_integer(entry, "revision") < rows_integer(open, row, "revision"))
            order_update(open, row, &out->update);
    }
    json_array_foreach (held, index, entry) {
        int64_t run = json_get_integer(entry, "run");
        if (map_get(&unmatched, &run, sizeof run))
            buffer_printf(next_element(&out->drop), "%" PRId64, run);
    }
    return true;
}

static char *list_runs(const json_t *held) {
    struct buffer list = {0};
    buffer_add_byte(&list, '[');
    for (size_t i = 0; i < json_array_size(held); i++)
        buffer_printf(&list, "%s%" PRId64, i ? "," : "",
                      json_get_integer(json_array_get(held, i), "run"));
    buffer_add_byte(&list, ']');
    return buffer_take(&list);
}

static void write_orders(const struct service *service, const struct orders *orders,
                         struct buffer *reply) {
    OWNED(drop_json) json_t *settings = worker_settings(service);
    buffer_printf(reply, "{\"start\":[%s],\"update\":[%s],\"drop\":[%s],\"settings\":",
                  buffer_text(&orders->start), buffer_text(&orders->update),
                  buffer_text(&orders->drop));
    buffer_add_json(reply, settings);
    buffer_add_byte(reply, '}');
}

void workers_write_no_orders(const struct service *service, struct buffer *reply) {
    write_orders(service, &(struct orders){0}, reply);
}

bool workers_poll(struct service *service, const json_t *message, bool fresh, struct buffer *reply,
                  bool *news, struct error *err) {
    struct sender sender;
    if (!sender_parse(message, &sender, err))
        return false;
    const json_t *held = json_object_get(message, "runs");
    if (!json_is_array(held))
        return fail_field(err, "runs", "runs must list the runs that the node holds.");
    const char *trouble = json_get_text(message, "trouble");
    if (trouble && strlen(trouble) > MAX_TROUBLE)
        return fail_field(err, "trouble", "trouble may have %d bytes at most.", MAX_TROUBLE);

    const json_t *free_disk = json_object_get(message, "free_disk");
    OWNED(drop_memory) char *listed = list_runs(held);
    OWNED(drop_rows) struct rows *open = NULL;
    OWNED(orders_clear) struct orders orders = {0};
    if (!store_query(service->workers, sql_poll_node, &open, err, INTEGER(sender.node),
                     TEXT(sender.session.hex), TEXT(listed),
                     INTEGER(json_get_integer(message, "clock")), TEXT(trouble), BOOLEAN(fresh),
                     INTEGER(service_heartbeat(service)),
                     INTEGER(json_is_integer(free_disk) ? json_integer_value(free_disk) : -1),
                     INTEGER(max_i64(json_get_integer(message, "time"), 0))) ||
        !make_orders(service, held, open, &orders, err))
        return false;

    *news = orders.start.size + orders.update.size + orders.drop.size > 0;
    write_orders(service, &orders, reply);
    return true;
}

bool workers_leave(struct service *service, const json_t *message, struct error *err) {
    struct sender sender;
    if (!sender_parse(message, &sender, err) ||
        !store_query(service->workers, sql_leave_node, NULL, err, INTEGER(sender.node),
                     TEXT(sender.session.hex), BOOLEAN(json_get_bool(message, "if_idle"))))
        return false;
    inbox_sync(service->inbox, false);
    return true;
}

bool workers_unused_checkpoints(struct service *service, const json_t *message, json_t **reply,
                                struct error *err) {
    const json_t *names = json_object_get(message, "checkpoints");
    if (!json_is_array(names) || json_array_size(names) > MAX_CHECKPOINTS)
        return fail_field(err, "checkpoints", "checkpoints lists up to %d names.", MAX_CHECKPOINTS);
    /* A folder with another kind of name is not ours to judge. */
    OWNED(drop_json) json_t *ours = json_array();
    for (size_t i = 0; i < json_array_size(names); i++)
        if (uuid_text_parse(json_string_value(json_array_get(names, i)), &(struct uuid_text){0}))
            json_array_append(ours, json_array_get(names, i));

    OWNED(drop_memory) char *text = json_to_text(ours);
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->workers, sql_unused_checkpoints, &rows, err, TEXT(text)))
        return false;
    json_t *unused = json_array();
    for (int row = 0; row < rows_count(rows); row++)
        json_array_append_new(unused, json_string(rows_text(rows, row, "name")));
    *reply = json_pack("{so}", "unused", unused);
    return true;
}

static bool is_lock(const json_t *lock) {
    const json_t *packages = json_object_get(lock, "packages");
    for (size_t i = 0; i < json_array_size(packages); i++)
        if (!json_get_text(json_array_get(packages, i), "name"))
            return false;
    return json_is_array(packages);
}

bool workers_agree_on_lock(struct service *service, const struct caller *caller,
                           const json_t *message, struct buffer *reply, struct error *err) {
    const char *key;
    if (!require_text(message, "key", &key, err))
        return false;
    const json_t *lock = field_get((struct section){message, ""}, "lock");
    if (lock && !is_lock(lock))
        return fail_field(err, "lock", "A lock lists its packages, each with a name.");

    OWNED(drop_memory) char *proposal = lock ? json_to_text(lock) : NULL;
    OWNED(drop_rows) struct rows *rows = NULL;
    if (!store_query(service->requests, sql_agree_on_lock, &rows, err, INTEGER(caller->job),
                     TEXT(key), TEXT(proposal), INTEGER(service->options.lock_ttl)))
        return false;
    const char *agreed = rows_text(rows, 0, "lock");
    buffer_printf(reply, "{\"lock\":%s}", agreed ? agreed : "null");
    return true;
}
