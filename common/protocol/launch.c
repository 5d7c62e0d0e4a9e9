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

static bool send_descriptors(int socket, struct launch launch) {
    struct envelope envelope;
    envelope_init(&envelope);
    struct cmsghdr *header = (struct cmsghdr *)envelope.control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof launch), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &launch, sizeof launch);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.message, MSG_NOSIGNAL)) == 1;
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

bool launch_send(int socket, int record, const struct launch_plan *launch_plan, struct error *err) {
    OWNED(drop_memory) char *text = message_to_text(&launch_plan_message, launch_plan);
    OWNED(drop_fd) int file = memfd_create("launch-plan", MFD_CLOEXEC);
    if (file < 0 || !write_all(file, text, strlen(text)))
        return fail_errno(err, "Cannot hand the job to a keeper");
    return send_descriptors(socket, (struct launch){record, file}) ||
           fail(err, ERROR_UNAVAILABLE, "jobsubmit-keeper does not answer: %s.", strerror(errno));
}

bool launch_read_plan(int file, struct launch_plan *out, struct error *err) {
    OWNED(drop_fd) int fd = file;
    OWNED(buffer_clear) struct buffer text = {0};
    lseek(fd, 0, SEEK_SET);
    return fd_read(fd, SIZE_MAX / 2, &text, err) &&
           message_parse(&launch_plan_message, text.data, out, err);
}
