#include "protocol/launch.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"

/* A message of one byte, with room for the descriptors. */
struct envelope {
    char byte;
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct launch))];
    struct msghdr message;
};

static void envelope_init(struct envelope *envelope) {
    *envelope = (struct envelope){.content = {&envelope->byte, 1}};
    envelope->message = (struct msghdr){.msg_iov = &envelope->content,
                                        .msg_iovlen = 1,
                                        .msg_control = envelope->control,
                                        .msg_controllen = sizeof envelope->control};
}

bool launch_send(int socket, int record, const json_t *plan, struct error *err) {
    OWNED(drop_memory) char *text = json_to_text(plan);
    OWNED(drop_fd) int file = memfd_create("plan", MFD_CLOEXEC);
    if (file < 0 || !write_all(file, text, strlen(text)))
        return fail_errno(err, "Cannot hand the job to a keeper");

    struct envelope envelope;
    envelope_init(&envelope);
    struct cmsghdr *header = (struct cmsghdr *)envelope.control;
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(struct launch)),
                               .cmsg_level = SOL_SOCKET,
                               .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &(struct launch){record, file}, sizeof(struct launch));
    if (TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.message, MSG_NOSIGNAL)) != 1)
        return fail(err, ERROR_UNAVAILABLE, "jobsubmit-keeper does not answer: %s.",
                    strerror(errno));
    return true;
}

bool launch_receive(int socket, struct launch *out) {
    struct envelope envelope;
    envelope_init(&envelope);
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC)) != 1)
        return false;
    struct cmsghdr *header = CMSG_FIRSTHDR(&envelope.message);
    if (!header || header->cmsg_len != CMSG_LEN(sizeof *out))
        return false;
    memcpy(out, CMSG_DATA(header), sizeof *out);
    return true;
}
