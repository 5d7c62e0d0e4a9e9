#include "worker/node/node_problems.h"

#include "base/log.h"
#include "base/text.h"
#include "protocol/version.h"

/* A server refuses a poll with much more. */
#define MAX_SENTENCE_SIZE 300

static json_t *sentence(const char *text) {
    char cut[MAX_SENTENCE_SIZE + 1];
    text_copy(cut, sizeof cut, text);
    return json_text(cut);
}

void node_problem_add(json_t *list, const struct node_problem *problem) {
    json_t *slots = json_array();
    for (int slot = 0; slot < MAX_NODE_GPUS; slot++)
        if (problem->gpus >> slot & 1)
            json_array_append_new(slots, json_integer(slot));
    json_array_append_new(
        list, json_pack("{ss so so so ss*}", "code", problem_codes[problem->code].name, "message",
                        sentence(problem->message), "hint", sentence(problem->hint), "gpus", slots,
                        "job_id", problem->job_id));
}

static bool contains(const json_t *list, const json_t *problem) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), problem))
            return true;
    return false;
}

void node_problems_set(struct worker *worker, enum problem_code code, json_t *list) {
    OWNED(drop_json) json_t *before = worker->problems[code];
    worker->problems[code] = list;
    bool has_changed = json_array_size(before) != json_array_size(list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *problem = json_array_get(list, i);
        if (contains(before, problem))
            continue;
        log_warning("%s %s", json_get_text(problem, "message"), json_get_text(problem, "hint"));
        has_changed = true;
    }
    if (has_changed && json_array_size(list) == 0)
        log_info("The problem %s is over.", problem_codes[code].name);
    if (has_changed)
        node_problems_tell_first(worker);
}

json_t *node_problems_all(const struct worker *worker) {
    json_t *all = json_array();
    /* From the last code, so that stuck jobs cannot crowd out a fenced GPU. */
    for (enum problem_code code = PROBLEM_CODE_COUNT - 1; code > PROBLEM_NONE; code--)
        for (size_t i = 0; i < json_array_size(worker->problems[code]) &&
                           json_array_size(all) < MAX_NODE_PROBLEMS;
             i++)
            json_array_append_new(all, json_deep_copy(json_array_get(worker->problems[code], i)));
    return all;
}

uint64_t node_problems_fenced(const struct worker *worker) {
    uint64_t fenced = 0;
    for (enum problem_code code = 0; code < PROBLEM_CODE_COUNT; code++) {
        for (size_t i = 0; i < json_array_size(worker->problems[code]); i++) {
            const json_t *slots =
                json_object_get(json_array_get(worker->problems[code], i), "gpus");
            for (size_t j = 0; j < json_array_size(slots); j++)
                fenced |= UINT64_C(1) << json_integer_value(json_array_get(slots, j));
        }
    }
    return fenced;
}

void node_problems_tell_first(struct worker *worker) {
    worker->has_untold_problem = true;
    worker->poll_changes++;
}
