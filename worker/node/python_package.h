/* The Python package, which every job can import. */
#pragma once

#include "base/error.h"

/* Writes it below `parent`, and gives the folder for jobs' PYTHONPATH. */
bool python_package_install(const char *parent, char **folder, struct error *err);
