/* The one message of systemd's protocol for units of Type=notify that the server needs. */
#pragma once

#include "base/error.h"

/* Does nothing without $NOTIFY_SOCKET. */
bool systemd_notify_ready(struct error *err);
