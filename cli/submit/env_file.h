/* .env files, as shells, Docker and dotenv libraries read them. */
#pragma once

#include "base/json.h"

/* Sets the variables of decoded text; an error names the line, and never quotes a value.
 *
 *   export A=text  # a comment      B='as it is'      C="with \n, \t, \" and \\"      D
 *
 * A quoted value may span lines. Nothing is expanded, and a name alone takes our own value. */
bool env_file_parse(const char *text, json_t *variables, struct error *err);
bool env_file_read(const char *path, json_t *variables, struct error *err);
