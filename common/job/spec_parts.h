/* The parts of the spec's parser that stand in files of their own. For this folder only. */
#pragma once

#include "job/fields.h"

/* Linux's limit on one argument or one NAME=value. */
#define MAX_EXEC_STRING 131071
#define MAX_LABEL_SIZE 255
#define MAX_PATH_SIZE 4095
#define MAX_PRIORITY 1000000

/* Where each key of a spec belongs, and other tools' names for it. */
extern const struct key_hint spec_key_hints[];

/* The accepted form of `resources` with nothing given. */
json_t *resources_new(void);
/* Checks the keys that are given, and sets them in `resources`, which is in the accepted form. */
bool resources_apply(struct section given, json_t *resources, struct error *err);
/* The accepted form of the member `node_selector`: each rule a string, a list, or {"not": ...}. */
bool selector_parse(struct section parent, json_t **out, struct error *err);

bool runtime_env_parse(struct section spec, json_t **out, struct error *err);
/* An object of variables as strings. No error quotes a value, since it may be a secret. */
bool variables_parse(struct section given, json_t **out, struct error *err);
bool variable_parse(struct section given, const char *name, const json_t *value, json_t **out,
                    struct error *err);
/* A list of strings, numbers or booleans as a list of strings, each fit to be an argument. */
bool text_list_parse(struct section section, const char *key, json_t **out, struct error *err);

bool outputs_parse(struct section request, json_t **out, struct error *err);
/* As [{"job", "on"}]. */
bool after_parse(struct section request, json_t **out, struct error *err);
/* Gives null if there is none. Parameters become strings. */
bool sweep_parse(struct section request, json_t **out, struct error *err);
/* A parameter of an accepted sweep that is also one of `variables`, or NULL. */
const char *sweep_param_among(const json_t *sweep, const json_t *variables);

/* Gives null if there is none. The secret, which stays NULL if there is none, is kept apart. */
bool webhook_parse(struct section request, json_t **out, char **secret, struct error *err);
