/* Tells the server what runs have done. Each request takes whatever has gathered while the last
 * was on its way. A start or an end never waits for a timer, nor does a line after a silence. */
#pragma once

#include "worker/link.h"

struct reporter {
    struct link link;
    enum lane lane;
};

/* A thread's body, given its struct reporter. */
void *reporter_run(void *context);
