#include "queue/plan_memory.h"

#include <math.h>
#include <string.h>

#define HALF_LIFE HOUR
#define NEGLIGIBLE_SHARE 1e-12

struct plan_memory *plan_memory_new(void) {
    return xcalloc(1, sizeof(struct plan_memory));
}

static void standing_free(void *pointer) {
    struct standing *standing = pointer;
    free(standing->owner);
    free(standing->share_key);
    free(standing);
}

void plan_memory_free(struct plan_memory *memory) {
    if (!memory)
        return;
    map_clear(&memory->standings_by_name, standing_free);
    free(memory->standings);
    memory_set_promises(memory, NULL, 0);
    free(memory);
}

void memory_advance(struct plan_memory *memory, int64_t now) {
    double kept = exp2(-(double)max_i64(now - memory->now, 0) / HALF_LIFE);
    memory->now = now;
    for (size_t i = 0; i < memory->standing_count; i++) {
        struct standing *standing = memory->standings[i];
        standing->recent_share = standing->recent_share * kept + standing->share * (1 - kept);
        standing->share = 0;
        standing->in_use = false;
    }
}

static struct buffer name_of(const char *owner, const char *share_key) {
    struct buffer name = {0};
    buffer_add(&name, owner, strlen(owner) + (share_key != NULL));
    buffer_add_text(&name, share_key ? share_key : "");
    return name;
}

struct standing *memory_standing(struct plan_memory *memory, const char *owner,
                                 const char *share_key) {
    OWNED(buffer_clear) struct buffer name = name_of(owner, share_key);
    struct standing *standing = map_get(&memory->standings_by_name, name.data, name.size);
    if (!standing) {
        standing = xcalloc(1, sizeof *standing);
        standing->owner = xstrdup(owner);
        standing->share_key = xstrdup(share_key);
        /* A newcomer joins the round just before whoever went last; turns count in twos. */
        standing->turn = memory->turns - 1;
        map_put(&memory->standings_by_name, name.data, name.size, standing);
        if (memory->standing_count == memory->standing_capacity)
            *APPEND(memory->standings, memory->standing_capacity) = NULL;
        memory->standings[memory->standing_count++] = standing;
    }
    standing->in_use = true;
    return standing;
}

void memory_forget_idle(struct plan_memory *memory) {
    size_t kept = 0;
    for (size_t i = 0; i < memory->standing_count; i++) {
        struct standing *standing = memory->standings[i];
        if (standing->in_use || standing->recent_share > NEGLIGIBLE_SHARE) {
            memory->standings[kept++] = standing;
            continue;
        }
        OWNED(buffer_clear) struct buffer name = name_of(standing->owner, standing->share_key);
        map_remove(&memory->standings_by_name, name.data, name.size);
        standing_free(standing);
    }
    memory->standing_count = kept;
}

struct promise *memory_promises(const struct plan_memory *memory, int64_t job, size_t *count) {
    size_t first = 0;
    for (size_t end = memory->promise_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (memory->promises[middle].job < job)
            first = middle + 1;
        else
            end = middle;
    }
    *count = 0;
    while (first + *count < memory->promise_count && memory->promises[first + *count].job == job)
        ++*count;
    return *count ? &memory->promises[first] : NULL;
}

static int by_job(const void *a, const void *b) {
    const struct promise *left = a, *right = b;
    return left->job != right->job ? (left->job < right->job ? -1 : 1)
                                   : strcmp(left->node, right->node);
}

void memory_set_promises(struct plan_memory *memory, struct promise *promises, size_t count) {
    for (size_t i = 0; i < memory->promise_count; i++) {
        free(memory->promises[i].node);
        free(memory->promises[i].passers);
    }
    free(memory->promises);
    if (count)
        qsort(promises, count, sizeof *promises, by_job);
    memory->promises = promises;
    memory->promise_count = count;
}

json_t *plan_memory_to_json(const struct plan_memory *memory) {
    json_t *standings = json_array(), *promises = json_array();
    for (size_t i = 0; i < memory->standing_count; i++) {
        const struct standing *it = memory->standings[i];
        json_array_append_new(
            standings, json_pack("{s:s, s:s*, s:I, s:f, s:f, s:I, s:I, s:b}", "owner", it->owner,
                                 "share_key", it->share_key, "turn", (json_int_t)it->turn, "share",
                                 it->share, "recent_share", it->recent_share, "longest_waiter",
                                 (json_int_t)it->longest_waiter, "waiting_since",
                                 (json_int_t)it->waiting_since, "insistent", it->insistent));
    }
    for (size_t i = 0; i < memory->promise_count; i++) {
        const struct promise *it = &memory->promises[i];
        json_t *passers = json_array();
        for (size_t j = 0; j < it->passer_count; j++)
            json_array_append_new(passers, json_integer(it->passers[j]));
        json_array_append_new(promises, json_pack("{s:I, s:s, s:I, s:I, s:I, s:o}", "job",
                                                  (json_int_t)it->job, "node", it->node,
                                                  "node_hint", (json_int_t)it->node_hint, "made_at",
                                                  (json_int_t)it->made_at, "deadline",
                                                  (json_int_t)it->deadline, "passers", passers));
    }
    return json_pack("{s:I, s:I, s:o, s:o}", "now", (json_int_t)memory->now, "turns",
                     (json_int_t)memory->turns, "standings", standings, "reservations", promises);
}

static void read_standing(struct plan_memory *memory, const json_t *json) {
    const char *owner = json_get_text(json, "owner");
    if (!owner)
        return;
    struct standing *it = memory_standing(memory, owner, json_get_text(json, "share_key"));
    it->turn = json_get_integer(json, "turn");
    it->share = json_number_value(json_object_get(json, "share"));
    it->recent_share = json_number_value(json_object_get(json, "recent_share"));
    it->longest_waiter = json_get_integer(json, "longest_waiter");
    it->waiting_since = json_get_integer(json, "waiting_since");
    it->insistent = json_get_bool(json, "insistent");
}

static struct promise read_promise(const json_t *json) {
    struct promise promise = {.job = json_get_integer(json, "job"),
                              .node = xstrdup(json_get_text(json, "node")),
                              .node_hint = json_get_integer(json, "node_hint"),
                              .made_at = json_get_integer(json, "made_at"),
                              .deadline = json_get_integer(json, "deadline")};
    const json_t *passers = json_object_get(json, "passers");
    for (size_t i = 0; i < json_array_size(passers); i++)
        *APPEND(promise.passers, promise.passer_count) =
            json_integer_value(json_array_get(passers, i));
    return promise;
}

struct plan_memory *plan_memory_from_json(const json_t *json) {
    struct plan_memory *memory = plan_memory_new();
    memory->now = json_get_integer(json, "now");
    memory->turns = json_get_integer(json, "turns");
    const json_t *list = json_object_get(json, "standings");
    for (size_t i = 0; i < json_array_size(list); i++)
        read_standing(memory, json_array_get(list, i));
    struct promise *promises = NULL;
    size_t count = 0;
    list = json_object_get(json, "reservations");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_get_text(json_array_get(list, i), "node"))
            *APPEND(promises, count) = read_promise(json_array_get(list, i));
    memory_set_promises(memory, promises, count);
    return memory;
}
