/* Completion in shells. Their scripts are thin: at each Tab they run `jobsubmit __complete
 * WORD...`, which answers from the command table and, for jobs, nodes and queues, from the server.
 */
#pragma once

#include <stddef.h>

#define COMPLETE_COMMAND "__complete"
/* Printed in place of candidates, to have the shell complete a path. */
#define COMPLETE_FILES ":files"
#define COMPLETE_FOLDERS ":folders"

/* Prints "CANDIDATE\tDESCRIPTION" lines for the last word, which may be empty. */
void completion_print(char **words, size_t count);
