/* What a job asks of each of its nodes. Amounts are thousandths, and memory is bytes. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "job/node_data.h"

struct named_amount {
    char *name;
    int64_t amount;
};

struct named_amounts {
    struct named_amount *items;
    size_t count;
};

/* One key of a node_selector. A node that lacks the label matches only a negated rule. */
struct label_rule {
    char *key;
    bool negated;
    struct strings values;
};

struct selector {
    struct label_rule *rules;
    size_t count;
};

/* What a node must have installed. Bits. */
enum tool {
    TOOL_CONDA = 1,
    TOOL_PYTHON = 2,
    /* Abilities: what the worker itself can do, and one of an earlier release cannot. */
    ABILITY_MOUNTS = 4,
    ABILITY_CHECKPOINTS = 8,
    ABILITY_SANDBOX = 16,
    ABILITY_IMAGES = 32,
    ABILITY_DEBUGGING = 64, /* Stacks, streams into a job, and acting on hangs and before stops. */
    ABILITY_PROJECTS = 128, /* Of environments: see docs/environments.md#older-workers. */
    ABILITY_CURVES = 256,
};

/* The names in JSON, in the order of the bits. NULL ends it. */
extern const char *const tool_names[];

/* Each member but the last is filled from a row of spec/table.c. */
struct demand {
    int64_t cpus, gpus, memory; /* gpus is whole, or less than one. */
    char *gpu_model;            /* Part of the name, in any letter case; or NULL. */
    int64_t gpu_memory;
    struct named_amounts custom;
    struct selector selector;
    unsigned tools;
    char *python;         /* As in python_version.h; NULL for any. */
    bool system_packages; /* Then no Python from conda will do. */
    int64_t nodes;
    struct data_demand data;
};

/* {"resources", "node_selector", "tools", "nodes"}, as an entry of GET /cluster's `demand` has. */
json_t *demand_to_json(const struct demand *demand);
void demand_from_json(const json_t *json, struct demand *out);
void demand_clear(struct demand *demand);

/* These two read JSON that has been checked. */
struct selector selector_from_json(const json_t *json);
struct named_amounts named_amounts_from_json(const json_t *json);
json_t *selector_to_json(const struct selector *selector);
json_t *named_amounts_to_json(const struct named_amounts *amounts);
void selector_clear(struct selector *selector);
void named_amounts_clear(struct named_amounts *amounts);
