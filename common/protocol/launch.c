#include "protocol/launch.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"

/* A message of one byte, with room for the descriptors. */
struct fd_message {
    char byte;
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct launch))];
    struct msghdr message;
};

static void fd_message_init(struct fd_message *fd_message) {
    *fd_message = (struct fd_message){.content = {&fd_message->byte, 1}};
    fd_message->message = (struct msghdr){.msg_iov = &fd_message->content,
                                          .msg_iovlen = 1,
                                          .msg_control = fd_message->control,
                                          .msg_controllen = sizeof fd_message->control};
}

static bool send_descriptors(int socket, struct launch launch) {
    struct fd_message fd_message;
    fd_message_init(&fd_message);
    struct cmsghdr *header = (struct cmsghdr *)fd_message.control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof launch), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &launch, sizeof launch);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &fd_message.message, MSG_NOSIGNAL)) == 1;
}

bool launch_receive(int socket, struct launch *out) {
    struct fd_message fd_message;
    fd_message_init(&fd_message);
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &fd_message.message, MSG_CMSG_CLOEXEC)) != 1)
        return false;
    struct cmsghdr *header = CMSG_FIRSTHDR(&fd_message.message);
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
