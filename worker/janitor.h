/* Removes what runs leave behind, which can take long and so has threads of its own. */
#pragma once

/* Threads' bodies, given the worker: for the folders of forgotten runs, and for the checkpoint
 * folders that no job refers to any more. */
void *janitor_run(void *context);
void *janitor_run_checkpoints(void *context);
