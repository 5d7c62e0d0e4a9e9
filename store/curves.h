/* Jobs' curves: see routines/curves.sql. Reports add to them (nodes.h). */
#pragma once

#include "job/curve.h"
#include "store/store.h"

struct stored_curve {
    int64_t job, rank, thinnings;
    const char *name;
    struct bytes kept, recent; /* Its points, packed; the latter follow the former. */
};

RECORDS(stored_curves, struct stored_curve);

/* Adds packed points. */
void curve_unpack(struct bytes packed, struct curve *out);

/* All of a rank's, by name. Only those that `wanted` names have points; NULL names all. */
bool store_read_curves(struct store *store, int64_t job, int64_t rank, const char *wanted,
                       struct stored_curves *out, struct error *err);

/* The texts are JSON. */
struct curve_facts {
    int64_t rank_count;      /* 0 before the job's first attempt. */
    const char *ranks;       /* Those that have curves. */
    const char *notes;       /* [{"attempt", "rank", "note"}], or NULL. */
    const char *uncollected; /* {"attempt", "node"} of the last whose worker had none; or NULL. */
};

RECORDS(curve_facts_list, struct curve_facts);

/* Gives one record. `attempt` may be 0 for all. */
bool store_read_curve_facts(struct store *store, int64_t job, int64_t rank, int64_t attempt,
                            struct curve_facts_list *out, struct error *err);

/* Those that have many recent points. */
bool store_due_curves(struct store *store, int64_t limit, struct stored_curves *out,
                      struct error *err);

struct thinned_curve {
    const struct stored_curve *stored;
    struct curve kept; /* Empty if that stays as it is. */
    struct curve recent;
};

/* Passes over one that is being written to, or that has been thinned since it was read. */
bool store_save_thinned_curves(struct store *store, const struct thinned_curve *curves,
                               size_t count, struct error *err);
