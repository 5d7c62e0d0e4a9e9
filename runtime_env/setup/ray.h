/* What a job with a Ray of its own needs beyond any other's setup. Both do nothing for the rest. */
#pragma once

#include "setup/setup.h"

/* For a job from Ray's API, before its environment is built. `modules` are its py_modules. */
void setup_ray_submission(const struct setup *setup, const struct strings *modules);
/* Holds Ray to the job's allotment, and keeps it private and quiet. The job's own values stay. */
void setup_ray_variables(const struct setup *setup, const struct strings *modules,
                         json_t *variables);
