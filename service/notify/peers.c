#include "service/notify/peers.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/thread.h"
#include "store/channel.h"

/* Every server says something this often, which also tests its connection. */
#define GREETING_PERIOD (2 * SECOND)
#define PEER_FORGOTTEN (30 * SECOND)
#define MAX_BACKLOG (256 * KIB)
#define RECONNECT_PAUSE 250

struct peers {
    const char *database;
    void (*take)(void *context, const char *topics);
    void *context;
    pthread_t thread;
    int wake_fd;
    atomic_bool stopping;
    _Atomic int64_t heard_until; /* Until then, some other server is taken to be listening. */
    pthread_mutex_t mutex;
    struct buffer outbox;
};

void peers_send(struct peers *peers, const char *topics) {
    if (clock_monotonic() > peers->heard_until)
        return;
    pthread_mutex_lock(&peers->mutex);
    bool was_empty = peers->outbox.size == 0;
    if (peers->outbox.size + strlen(topics) > MAX_BACKLOG) {
        buffer_truncate(&peers->outbox, 0);
        topics = "*";
    }
    buffer_printf(&peers->outbox, "%s ", topics);
    pthread_mutex_unlock(&peers->mutex);
    if (was_empty)
        eventfd_write(peers->wake_fd, 1);
}

static void hear(void *context, const char *message) {
    struct peers *peers = context;
    int64_t now = clock_monotonic();
    /* A server that we did not know of has missed what we kept to ourselves. */
    if (atomic_exchange(&peers->heard_until, now + PEER_FORGOTTEN) < now)
        peers_send(peers, "*");
    peers->take(peers->context, message);
}

static bool send_outbox(struct peers *peers, struct channel *channel, struct error *err) {
    pthread_mutex_lock(&peers->mutex);
    OWNED(drop_memory) char *topics = buffer_take(&peers->outbox);
    pthread_mutex_unlock(&peers->mutex);
    for (char *rest = topics, *end; *rest; rest = end + 1) {
        end = memrchr(rest, ' ', strnlen(rest, CHANNEL_MAX_MESSAGE));
        *end = '\0';
        if (!channel_send(channel, rest, err))
            return false;
    }
    return true;
}

static void pause_until(const struct peers *peers, int fd, int64_t deadline) {
    struct pollfd watched[] = {{peers->wake_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    eventfd_t ignored;
    if (poll(watched, COUNT_OF(watched), (int)max_i64(deadline - clock_monotonic(), 0)) > 0)
        eventfd_read(peers->wake_fd, &ignored);
}

/* Returns when the connection fails, or on a stop. Either side may have missed something while
 * there was no connection, so it begins by telling both to look at everything. */
static void converse(struct peers *peers, struct channel *channel) {
    struct error err;
    peers->take(peers->context, "*");
    const char *greeting = "*";
    for (int64_t next_greeting = 0;; pause_until(peers, channel_fd(channel), next_greeting)) {
        bool last = peers->stopping;
        if (clock_monotonic() >= next_greeting) {
            if (!channel_send(channel, greeting, &err))
                return;
            greeting = "";
            next_greeting = clock_monotonic() + GREETING_PERIOD;
        }
        if (!send_outbox(peers, channel, &err) || last ||
            !channel_receive(channel, hear, peers, &err))
            return;
    }
}

/* A lost database is logged by the scheduler's loop. */
static void *run(void *argument) {
    struct peers *peers = argument;
    while (!peers->stopping) {
        struct error err;
        struct channel *channel = NULL;
        if (channel_open(peers->database, &channel, &err))
            converse(peers, channel);
        channel_close(channel);
        if (!peers->stopping)
            pause_until(peers, -1, clock_monotonic() + RECONNECT_PAUSE);
    }
    return NULL;
}

struct peers *peers_start(const char *database, void (*take)(void *context, const char *topics),
                          void *context) {
    struct peers *peers = xcalloc(1, sizeof *peers);
    peers->database = database;
    peers->take = take;
    peers->context = context;
    peers->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&peers->mutex, NULL);
    thread_start(&peers->thread, run, peers);
    return peers;
}

void peers_stop(struct peers *peers) {
    peers->stopping = true;
    eventfd_write(peers->wake_fd, 1);
    pthread_join(peers->thread, NULL);
    close(peers->wake_fd);
    buffer_clear(&peers->outbox);
    free(peers);
}
