#include "store/primary.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/log.h"
#include "base/text.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct primary last;
static _Atomic int64_t present_era;

void primary_note(const PGconn *pg) {
    pthread_mutex_lock(&mutex);
    if (*last.host && !(text_equal(last.host, PQhost(pg)) && text_equal(last.port, PQport(pg))))
        log_info("The database is now the one at %s, port %s.", PQhost(pg), PQport(pg));
    text_copy(last.host, sizeof last.host, PQhost(pg));
    text_copy(last.address, sizeof last.address, PQhostaddr(pg));
    text_copy(last.port, sizeof last.port, PQport(pg));
    pthread_mutex_unlock(&mutex);
}

struct primary primary_last(void) {
    pthread_mutex_lock(&mutex);
    struct primary copy = last;
    pthread_mutex_unlock(&mutex);
    return copy;
}

int64_t primary_era(void) {
    return present_era;
}

void primary_end_era(int64_t era) {
    atomic_compare_exchange_strong(&present_era, &era, era + 1);
}
