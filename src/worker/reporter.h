/* Tells the server what runs have done. It has no timer: each request takes whatever has gathered
 * while the last was on its way. */
#pragma once

#include "worker/link.h"

struct reporter {
    struct link link;
    enum lane lane;
};

/* A thread's body, given its struct reporter. */
void *reporter_run(void *context);
