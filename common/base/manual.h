/* Man pages, from the tables that also give --help. */
#pragma once

#include "base/flags.h"

/* A whole page in section 1, named after `usage->name` with dashes for spaces. */
void manual_print(const struct usage *usage, FILE *out);

/* The parts of a page, for one that has more than flags. */
void manual_start(const char *name, const char *synopsis, const char *summary, FILE *out);
/* Lines become paragraphs; those that start with a space stay as they are. */
void manual_add_section(const char *heading, const char *text, FILE *out);
void manual_add_item(const char *term, const char *meaning, FILE *out);
/* "jobsubmit-token-create" for "jobsubmit token create". */
char *manual_page_name(const char *name);
