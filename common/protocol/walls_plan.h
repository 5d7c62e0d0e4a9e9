/* What a run in a sandbox or an image may see of its node, beside its own folders. */
#pragma once

#include "protocol/message.h"

/* What the service adds to an image. */
#define KIT "/.jobsubmit"
#define KIT_BIN KIT "/bin" /* On the job's PATH. */
#define KIT_DRIVER KIT "/driver"
#define KIT_PROGRAMS KIT "/programs" /* The node's own, most of which need its loader. */
#define KIT_PYTHON KIT "/python"     /* On the job's PYTHONPATH. */
#define KIT_UV KIT_PROGRAMS "/uv"
/* Where a run inside walls finds its temporary folder. */
#define WALLED_TEMPORARY "/tmp"

/* A file or folder of the node, read-only. */
struct shown_path {
    const char *source, *path; /* On the node, and inside. */
    bool is_optional;          /* Left out unless the job's account can reach it. */
    bool yields;               /* Left out if the image has something there. */
};

struct shown_paths {
    struct shown_path *items;
    size_t count;
};

struct walls_plan {
    struct strings hidden; /* Without links. */
    struct shown_paths shown;
    struct strings devices;
    const char *account; /* Its name. */
    const char *home;    /* Where a sandbox has its own; NULL for an image. */

    /* Only for an image. The node's programs run there with the node's loader and libraries. */
    const char *loader;
    struct strings library_folders; /* libc's first. */
    struct strings replaceable;     /* The job's variables that give way to the image's. */
    bool has_driver;
    bool needs_no_setup; /* Once the image is there. */
};

extern const struct message_type walls_plan_message;
