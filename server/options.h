/* Reading and checking jobsubmit-server's command line. */
#pragma once

#include "options/server.h"

bool server_options_parse(int argc, char **argv, struct server_options *out, struct error *err);
void server_options_clear(struct server_options *options);
