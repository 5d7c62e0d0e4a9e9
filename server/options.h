/* jobsubmit-server's flags. */
#pragma once

#include "api/http/listener.h"

struct server_options {
    struct service_options service;
    struct listener_options listener;
    const char *ready_file;
    bool log_json;
    char *default_token_file, *default_key_file;
};

bool server_options_parse(int argc, char **argv, struct server_options *out, struct error *err);
void server_options_clear(struct server_options *options);
