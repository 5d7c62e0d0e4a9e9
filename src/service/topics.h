/* What has changed, as the database's routines announce it and servers pass it on: words of a
 * letter and a key, such as "j17 n3". They are hints; whoever waits also looks again by itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum topic_kind {
    TOPIC_JOB = 'j',        /* Its state, spec or warnings. */
    TOPIC_LOG = 'l',        /* A job's log grew. */
    TOPIC_NODE = 'n',       /* The runs that a node should hold. */
    TOPIC_CLUSTER = 'c',    /* Nodes or queues. */
    TOPIC_EVERYTHING = '*', /* Hints may have been missed. */
};

struct topic {
    enum topic_kind kind;
    int64_t key;
};

/* Takes the next word off the front. */
bool topics_next(const char **text, struct topic *out);
