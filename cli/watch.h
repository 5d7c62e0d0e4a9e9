/* Staying with a job until it ends, for `run`, `wait` and `logs -f`. */
#pragma once

#include "base/units.h"
#include "cli/news.h"
#include "cli/relay.h"

#define LONG_POLL (20 * SECOND)

struct watch {
    struct cli *cli;
    char *id, *etag;
    json_t *job; /* As last seen, or NULL. */
    struct news news;
    bool cancelled;

    struct relay_plan *plan; /* NULL if no log is shown. */
    struct relay *relay;
    int64_t relayed;      /* The attempt that was last given a relay, */
    int64_t last_attempt; /* and the last that is to get one. */
};

struct watch watch_start(struct cli *cli, const char *id, struct relay_plan *plan);
void watch_clear(struct watch *watch);
/* Makes the first Ctrl-C cancel the watched job; a second one ends the CLI. */
void watch_catch_interrupt(void);

/* Tells what is new in a reply that holds the job. */
bool watch_take_in(struct watch *watch, json_t *job, struct error *err);
/* Asks for the job, waiting up to `wait` for it to change, and takes it in. */
bool watch_once(struct watch *watch, int64_t wait, struct error *err);
bool watch_is_over(const struct watch *watch);
/* Returns with the job over and its log shown. */
bool watch_to_end(struct watch *watch, struct error *err);

/* The status with which `run` and `wait` exit for a finished job. */
int exit_status_of(const json_t *job);
