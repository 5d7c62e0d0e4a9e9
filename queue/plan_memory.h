/* The inside of a plan_memory. */
#pragma once

#include "base/map.h"
#include "queue/plan.h"

/* An owner's standing in the order, or that of one of an owner's share keys. */
struct standing {
    char *owner, *share_key; /* An owner's own has no key; its jobs without one have "". */
    int64_t turn;            /* When it last started a job, on the memory's count of turns. */
    double share;            /* Of the cluster, after the last pass. */
    double recent_share;     /* A moving average of that. */
    int64_t longest_waiter;  /* The job that has been the owner's first in line since... */
    int64_t waiting_since;
    bool insistent; /* That job is no longer to be overtaken. */
    bool in_use;    /* By the current pass. */
};

/* A reservation of one node, between passes. */
struct promise {
    int64_t job;
    char *node;
    size_t node_hint; /* Where that node was in the last snapshot. */
    int64_t made_at;
    int64_t deadline; /* For backfill; 0: none. */
    int64_t *passers;
    size_t passer_count;
};

struct plan_memory {
    int64_t now, turns;
    struct standing **standings;
    size_t standing_count, standing_capacity;
    struct map standings_by_name;
    struct promise *promises; /* In order of job. */
    size_t promise_count;
};

/* Lets time pass: shares become history. */
void memory_advance(struct plan_memory *memory, int64_t now);
struct standing *memory_standing(struct plan_memory *memory, const char *owner,
                                 const char *share_key);
/* Drops the standings that the pass did not use and that no longer matter. */
void memory_forget_idle(struct plan_memory *memory);
/* The job's promises, which stand together. */
struct promise *memory_promises(const struct plan_memory *memory, int64_t job, size_t *count);
/* Takes over the array. */
void memory_set_promises(struct plan_memory *memory, struct promise *promises, size_t count);
