/* Reading and checking the worker's command line. */
#pragma once

#include "options/worker.h"

bool options_parse(int argc, char **argv, struct worker_options *out, struct error *err);
