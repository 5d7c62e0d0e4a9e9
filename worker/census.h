/* Which processes belong to which run, and what they use: one look at /proc for all runs.
 *
 * A process whose CPU clock has not moved has forked nothing and changed nothing, so one that
 * sleeps costs a single system call, and /proc is listed only after some process of ours ran. */
#pragma once

#include "base/proc.h"
#include "worker/ray/overhead.h"

struct member {
    struct proc_stat stat;
    int64_t first_seen;
    int64_t cpu, waited; /* Nanoseconds on a CPU, and waiting for one. */
    int64_t read, written, memory;
    struct ray_overhead ray;
};

/* What a tree did between two counts, without Ray's overhead. Times are nanoseconds. */
struct effort {
    int64_t cpu;
    int64_t demand; /* Time on or waiting for a CPU, of its long-lived processes alone. */
    int64_t read, written;
    bool runnable;  /* At the count, something was at work that is not a tool for waiting. */
    bool in_device; /* Likewise, something was waiting for a disk or a driver. */
};

/* A keeper and its descendants. Start with {.keeper, .long_life}. */
struct tree {
    pid_t keeper;
    int64_t long_life;      /* A younger process may be one step of a script's polling. */
    struct member *members; /* The keeper first, while it lives. */
    size_t member_count;
    bool counted;

    bool keeper_stirred; /* It ran, or went, since the last count. */
    bool stirred;        /* Any of them did. */
    struct effort effort;
    int64_t cpu_time; /* In all, of the keeper's descendants. */
    int64_t memory;   /* At most this: shared pages count for each process. */
};

struct census {
    struct resident *residents; /* Every process of the machine, at the last listing. */
    size_t resident_count;
};

void census_count(struct census *census, struct tree *const *trees, size_t count, int64_t now);
/* The tree's memory with shared pages counted once. */
int64_t tree_exact_memory(const struct tree *tree);
void tree_clear(struct tree *tree);
void census_clear(struct census *census);
