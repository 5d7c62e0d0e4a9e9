/* Which of the URL's hosts this process writes to. Private to store/, and for any thread. */
#pragma once

#include <libpq-fe.h>

#include "base/memory.h"

struct primary {
    char host[256], address[64], port[16]; /* Empty before the first connection. */
};

/* Notes where a new connection that can write has led. */
void primary_note(const PGconn *pg);
struct primary primary_last(void);

/* An era ends when its primary turns read-only. All its connections are then closed, since those
 * that only read would never notice, and would go on giving old answers. */
int64_t primary_era(void);
void primary_end_era(int64_t era);
