#include "keeper/reuse.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"

bool reuse_open(struct free_keepers *keepers) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return false;
    *keepers = (struct free_keepers){.offers = ends[0], .offering = ends[1]};
    return true;
}

void reuse_take_offers(struct free_keepers *keepers) {
    for (int channel; (channel = launch_take_offer(keepers->offers)) >= 0;) {
        if (keepers->count < MOST_FREE_KEEPERS)
            keepers->channels[keepers->count++] = channel;
        else
            close(channel);
    }
}

bool reuse_hand_over(struct free_keepers *keepers, struct launch launch) {
    while (keepers->count > 0) {
        OWNED(drop_fd) int channel = keepers->channels[--keepers->count];
        if (launch_forward(channel, launch))
            return true;
    }
    return false;
}

void reuse_dismiss_all(struct free_keepers *keepers) {
    while (keepers->count > 0)
        close(keepers->channels[--keepers->count]);
}

static bool is_terminated(int signals) {
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo == SIGTERM)
            return true;
    return false;
}

bool reuse_await_launch(int offering, int signals, struct launch *out) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    OWNED(drop_fd) int channel = ends[0];
    bool offered = launch_offer(offering, ends[1]);
    close(ends[1]);
    struct pollfd watched[] = {{.fd = channel, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    while (offered && !watched[0].revents) {
        poll(watched, COUNT_OF(watched), -1);
        /* A launch that is on its way by then is taken, so that it is not lost. */
        if (watched[1].revents && is_terminated(signals))
            shutdown(channel, SHUT_RD);
    }
    return offered && launch_receive(channel, out);
}
