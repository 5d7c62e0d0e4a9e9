/* How a run ended, in the words that its owner reads. */
#pragma once

#include "keeper/phase.h"

/* {0} is a success without an exit status. */
struct verdict {
    enum failure_kind kind; /* FAILURE_NONE for a success. */
    char *message;
    char *hint, *log_tail; /* NULL: whatever diagnosis finds. */
    struct buffer aside;   /* Sentences to follow the message. */
    char *result, *progress;
    bool node_fault;
    int exec_errno;  /* Why the entrypoint could not be executed, or 0. */
    bool has_status; /* The command ran, and `status` is its main process's. */
    int status;
    int64_t decided_at; /* As in a phase's result; 0: just now. */
};

/* Takes ownership of the message, and returns false. */
bool verdict_fail(struct verdict *verdict, enum failure_kind kind, char *message);
void verdict_of_stop(const struct keeper *keeper, struct verdict *verdict);
/* For a process that could not be started. Returns false. */
bool verdict_of_spawn(const struct spawn *spawn, const struct spawn_failure *failure,
                      struct verdict *verdict);
void verdict_of_command(const struct keeper *keeper, const struct phase_result *result,
                        struct verdict *verdict);
/* The record's last entry. `start_folder` is where the command ran, for diagnosis to look. */
struct record_entry verdict_to_entry(const struct keeper *keeper, const struct verdict *verdict,
                                     const char *start_folder);
void verdict_clear(struct verdict *verdict);
