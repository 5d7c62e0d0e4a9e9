/* The entries under a file's `jobs`, each with the file's defaults, in an order that can run. */
#pragma once

#include "cli/cli.h"
#include "cli/submit/job_file.h"

struct step {
    size_t place; /* Under `jobs`. */
    json_t *entry;
    char *name;
};

struct steps {
    struct step *items; /* Each comes after those that it names. */
    size_t count;
    json_t *places;  /* By name. */
    bool are_linked; /* One names another. */
};

/* Refuses a cycle, a name that two steps have, and one that none has. */
bool steps_read(const struct cli *cli, const struct job_file *file, struct steps *out,
                struct error *err);
void steps_clear(struct steps *steps);

/* "pipeline.yaml, line 7, step train: " */
char *step_locate(const struct job_file *file, const struct step *step, const char *field);
/* Returns false, with that before the message; the line is that of the error's field. */
bool fail_in_step(const struct job_file *file, const struct step *step, struct error *err);
