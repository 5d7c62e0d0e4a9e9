/* What an environment holds, read from its installers' own records. */
#pragma once

#include "base/json.h"

/* The prefix's site-packages folder, and its Python as "3.11"; NULL if it has none. */
char *installed_site_packages(const char *prefix);
char *installed_python_version(const char *prefix);

/* Arrays in order of name. Each package has "name", "version" and "manager" ("pip" or "conda").
 * One of conda's has "build". One from git has "url", "commit" and perhaps "revision"; one from a
 * local folder has "path" and "editable". */
json_t *installed_python_packages(const char *prefix);
json_t *installed_conda_packages(const char *prefix);
