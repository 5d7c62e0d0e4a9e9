/* Removes what runs leave on disk. That can take long, so it has threads of its own. */
#pragma once

/* Threads' bodies, given the worker: for the folders of forgotten runs, and for the checkpoint
 * folders that no job refers to any more. */
void *cleanup_run(void *context);
void *cleanup_run_checkpoints(void *context);
