/* What a job asks of each of its nodes. Amounts are thousandths, and memory is bytes. */
#pragma once

#include "base/json.h"
#include "base/units.h"

struct named_amount {
    char *name;
    int64_t amount;
};

/* One key of a node_selector. A node that lacks the label matches only a negated rule. */
struct label_rule {
    char *key;
    bool negated;
    struct strings values;
};

struct demand {
    int64_t cpus, gpus, memory; /* gpus is whole, or less than one. */
    char *gpu_model;            /* Part of the name, in any letter case; or NULL. */
    int64_t gpu_memory;
    struct named_amount *custom;
    size_t custom_count;
    struct label_rule *selector;
    size_t selector_count;
    bool needs_conda;
    bool needs_python; /* For pip, project, a wheel or `python`, unless conda brings its own. */
    char *python;      /* "3", "3.11" or "3.11.7"; NULL for any. */
    int nodes;
};

/* From a spec as accepted (job_spec.json). */
void demand_from_spec(const json_t *spec, struct demand *out);
/* Adds the rules of a node_selector as accepted. */
void label_rules_add(const json_t *selector, struct label_rule **rules, size_t *count);
void label_rules_free(struct label_rule *rules, size_t count);
void demand_clear(struct demand *demand);

/* Adds the members of an object of amounts that has been checked. */
void named_amounts_add(const json_t *object, struct named_amount **amounts, size_t *count);
void named_amounts_free(struct named_amount *amounts, size_t count);
