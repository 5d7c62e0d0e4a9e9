/* Packs the queued jobs into imagined workers, first fit, and counts those. */
#include "cli/pool/demand.h"

#include <string.h>

#include "base/text.h"
#include "cli/describe.h"
#include "job/inventory.h"

struct packing {
    const struct pool_view *view;
    json_t *workers; /* What is still free on each imagined worker. */
};

static const json_t *part(const json_t *object, const char *key) {
    return json_object_get(object, key);
}

static bool waits_for_room(const json_t *row) {
    static const char *const reasons[] = {"nodes_unavailable", "infeasible", "deadlock",
                                          "held_by_parent",    "resources",  "priority"};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (text_equal(member(row, "reason"), reasons[i]))
            return true;
    return false;
}

static const json_t *queue_of(const struct pool_view *view, const json_t *row) {
    for (size_t i = 0; i < json_array_size(view->queues); i++)
        if (text_equal(member(json_array_get(view->queues, i), "name"), member(row, "queue")))
            return json_array_get(view->queues, i);
    return NULL;
}

static const char *const amounts[] = {"cpus", "gpus", "memory"};

/* `times` the wanted amounts against those that `limit` has; one that it lacks is no limit. */
static const char *amount_over(const json_t *wanted, int64_t times, const json_t *limit) {
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        const json_t *most = part(limit, amounts[i]);
        double needed = json_number_value(part(wanted, amounts[i])) * (double)times;
        if (json_is_number(most) && needed > json_number_value(most) + 1e-6)
            return amounts[i];
    }
    return NULL;
}

static const char *amount_lacking(const json_t *wanted, const json_t *room) {
    const json_t *custom = part(wanted, "custom");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)custom, name, value) {
        if (json_get_thousandths(custom, name) > json_get_thousandths(part(room, "custom"), name))
            return name;
    }
    return amount_over(wanted, 1, room);
}

static void subtract(json_t *room, const json_t *wanted) {
    for (void *at = json_object_iter(room); at; at = json_object_iter_next(room, at)) {
        json_t *left = json_object_iter_value(at);
        const json_t *taken = part(wanted, json_object_iter_key(at));
        if (json_is_number(left))
            json_object_iter_set_new(room, at,
                                     json_real(json_number_value(left) - json_number_value(taken)));
    }
}

static bool labels_match(const json_t *selector, const json_t *node) {
    OWNED(selector_clear) struct selector parsed = selector_from_json(selector);
    const struct label_rule *rules = parsed.rules;
    size_t count = parsed.count;
    bool all = true;
    for (size_t i = 0; i < count && all; i++) {
        const char *value = json_get_text(part(node, "labels"), rules[i].key);
        all = strings_contain(&rules[i].values, value) != rules[i].negated;
    }
    return all;
}

static bool has_gpus(const json_t *wanted, const json_t *node) {
    int64_t usable = 0, needed = json_get_thousandths(wanted, "gpus");
    const json_t *gpu;
    EACH(gpu, node, "gpus") {
        usable += (!json_get_bool(gpu, "mig") || needed <= WHOLE) &&
                  json_get_integer(gpu, "memory") >= json_get_integer(wanted, "gpu_memory") &&
                  strcasestr(member(gpu, "model"), member(wanted, "gpu_model"));
    }
    return usable * WHOLE >= needed;
}

static bool has_python(const char *wanted, const json_t *tools) {
    const json_t *version;
    EACH(version, tools, "python") {
        if (json_is_string(version) && python_version_matches(json_string_value(version), wanted))
            return true;
    }
    return false;
}

/* What keeps such a job off the node even when that is idle, or NULL. */
static const char *node_lacks(const struct pool_view *view, const json_t *row, const json_t *node) {
    const json_t *wanted = part(row, "resources"), *tools = part(node, "tools");
    const char *amount = amount_lacking(wanted, part(node, "total"));
    const char *python = json_get_text(part(row, "tools"), "python");
    if (amount)
        return amount;
    if (!labels_match(part(row, "node_selector"), node) ||
        !labels_match(part(queue_of(view, row), "node_selector"), node))
        return "labels";
    if (!tools)
        return NULL;
    if (!has_gpus(wanted, node))
        return "kind of GPU";
    if (json_get_bool(part(row, "tools"), "conda") && !json_get_text(tools, "conda"))
        return "conda";
    return python && !has_python(python, tools) ? "Python" : NULL;
}

/* Whether it takes a real worker to tell if one can hold such a job. */
static bool needs_trial(const json_t *row, const json_t *worker) {
    const json_t *wanted = part(row, "resources");
    return !part(worker, "tools") &&
           (json_object_size(part(row, "tools")) || *member(wanted, "gpu_model") ||
            json_get_integer(wanted, "gpu_memory") ||
            (json_get_integer(wanted, "memory") && !part(part(worker, "total"), "memory")));
}

static bool is_ours(const struct pool_view *view, const json_t *node) {
    return text_equal(member(part(node, "labels"), "pool"),
                      member(part(view->worker, "labels"), "pool"));
}

/* The present nodes on which a rank of a gang could run: now, or else beside the pool's. */
static int64_t count_nodes(const struct pool_view *view, const json_t *row, bool now) {
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(view->nodes); i++) {
        const json_t *node = json_array_get(view->nodes, i);
        if (text_equal(member(node, "state"), "online") && !node_lacks(view, row, node))
            count += now ? !amount_lacking(part(row, "resources"), part(node, "free"))
                         : !is_ours(view, node);
    }
    return count;
}

static int64_t ranks_of(const json_t *row) {
    return max_i64(json_get_integer(row, "nodes"), 1);
}

static const char *const quotas[] = {"limits", "owner_limits"};

static char *explain_refusal(const struct pool_view *view, const json_t *row) {
    const char *lacking = node_lacks(view, row, view->worker);
    if (lacking)
        return xasprintf("a worker lacks the %s", lacking);
    if (ranks_of(row) > view->max_workers + count_nodes(view, row, false))
        return xasprintf("%lld nodes are more than --max-workers allows", (long long)ranks_of(row));
    for (size_t i = 0; i < COUNT_OF(quotas); i++)
        if (amount_over(part(row, "resources"), ranks_of(row),
                        part(queue_of(view, row), quotas[i])))
            return xasprintf("they exceed the %s of queue %s", quotas[i], member(row, "queue"));
    return NULL;
}

/* The queued jobs of the row, less those that the queue's limits would keep waiting anyway. */
static int64_t count_runnable(const struct pool_view *view, const json_t *row) {
    const json_t *limits = part(queue_of(view, row), "limits");
    int64_t count = json_get_integer(row, "count");
    if (json_is_integer(part(limits, "running")))
        count = min_i64(count, json_get_integer(limits, "running"));
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        double each = json_number_value(part(part(row, "resources"), amounts[i]));
        const json_t *most = part(limits, amounts[i]);
        if (each > 0 && json_is_number(most))
            count =
                min_i64(count, (int64_t)(json_number_value(most) / each + 1e-6) / ranks_of(row));
    }
    return count;
}

/* Puts `ranks` on as many workers, from *first on, and moves that past those that are full. */
static bool place(struct packing *packing, const json_t *wanted, int64_t ranks, size_t *first) {
    for (size_t i = *first; ranks > 0; i++) {
        if ((int64_t)i >= packing->view->room)
            return false;
        if (i == json_array_size(packing->workers))
            json_array_append_new(packing->workers,
                                  json_deep_copy(part(packing->view->worker, "total")));
        json_t *room = json_array_get(packing->workers, i);
        if (amount_lacking(wanted, room)) {
            *first += i == *first;
            continue;
        }
        subtract(room, wanted);
        subtract(json_object_get(room, "custom"), part(wanted, "custom"));
        ranks--;
    }
    return true;
}

static void pack_row(struct packing *packing, const json_t *row) {
    const struct pool_view *view = packing->view;
    const json_t *wanted = part(row, "resources");
    int64_t jobs = count_runnable(view, row);
    if (needs_trial(row, view->worker))
        jobs = min_i64(jobs, 1);
    /* A job on one node would have started where there is room; a gang waits beside it. */
    int64_t present = ranks_of(row) > 1 ? count_nodes(view, row, true) : 0;
    int64_t ranks = needs_trial(row, view->worker) ? 1 : max_i64(ranks_of(row) - present, 0);
    size_t first = 0;
    for (int64_t job = 0; job < jobs && place(packing, wanted, ranks, &first); job++)
        ranks = ranks_of(row);
}

int64_t pool_demand_count(const struct pool_view *view, struct strings *refusals) {
    OWNED(drop_json) json_t *workers = json_array();
    struct packing packing = {view, workers};
    for (size_t i = 0; i < json_array_size(view->demand); i++) {
        const json_t *row = json_array_get(view->demand, i);
        if (!waits_for_room(row))
            continue;
        OWNED(drop_memory) char *refusal = explain_refusal(view, row);
        OWNED(drop_memory) char *needs = describe_resources(part(row, "resources"));
        if (refusal)
            strings_addf(refusals, "No worker is started for jobs that need %s: %s.", needs,
                         refusal);
        else
            pack_row(&packing, row);
    }
    return (int64_t)json_array_size(workers);
}
