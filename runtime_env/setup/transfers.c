#include "setup/transfers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/text.h"

#define MAX_PARALLEL 4

struct progress {
    const struct transfers *transfers;
    atomic_size_t next;
    atomic_bool failed;
    struct error err; /* The first. */
};

static void *move_some(void *context) {
    struct progress *progress = context;
    const struct transfers *transfers = progress->transfers;
    struct client *client = setup_connect(transfers->server);
    struct error err;
    for (size_t index; !progress->failed && (index = progress->next++) < transfers->count;)
        if (!transfers->move(client, index, transfers->context, &err) &&
            !atomic_exchange(&progress->failed, true))
            progress->err = err;
    client_free(client);
    return NULL;
}

bool transfers_run(const struct transfers *transfers, struct error *err) {
    struct progress progress = {.transfers = transfers};
    pthread_t helpers[MAX_PARALLEL - 1];
    size_t started = 0;
    while (started < COUNT_OF(helpers) && started + 1 < transfers->count &&
           pthread_create(&helpers[started], NULL, move_some, &progress) == 0)
        started++;
    move_some(&progress);
    while (started)
        pthread_join(helpers[--started], NULL);
    if (progress.failed)
        *err = progress.err;
    return !progress.failed;
}
