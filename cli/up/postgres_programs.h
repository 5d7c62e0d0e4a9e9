/* Finding PostgreSQL's programs among the versions that are installed. */
#pragma once

/* The folder that has `program` in a major version from `least` to `most`, or NULL. Of several, it
 * is that of `least` itself, else the newest. A `most` of 0 is no bound. It looks in `given` alone,
 * or for NULL on the PATH and where distributions keep them. */
char *postgres_find(const char *program, const char *given, int least, int most);
