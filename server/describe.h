/* --describe-database, by which `jobsubmit backup` and `restore` look before they act. */
#pragma once

#include "options/server.h"

/* Prints the facts as JSON, or else the reason alone. Returns the exit status. */
int describe_database(const struct service_options *options);
