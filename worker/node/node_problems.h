/* What is wrong on this node, as its polls tell the server. Each needs the worker's lock. */
#pragma once

#include "job/codes.h"
#include "worker/worker.h"

struct node_problem {
    enum problem_code code;
    const char *message, *hint;
    uint64_t gpus;      /* The slots that it fences off. */
    const char *job_id; /* Of the one job that it is about, or NULL. */
};

/* Adds to a JSON array. */
void node_problem_add(json_t *list, const struct node_problem *problem);
/* Replaces all that have this code with those of the list, which it takes over. */
void node_problems_set(struct worker *worker, enum problem_code code, json_t *list);
/* All of them, as a poll carries them. */
json_t *node_problems_all(const struct worker *worker);
/* The slots that some problem fences off. */
uint64_t node_problems_fenced(const struct worker *worker);
/* Makes the next poll go at once, and holds reports back until the server has answered it. A retry
 * would otherwise be sent straight back to what has just failed it. */
void node_problems_tell_first(struct worker *worker);
