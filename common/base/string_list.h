/* A list of owned strings. Once not empty, `items` ends in NULL and serves as argv or envp. */
#pragma once

#include "base/memory.h"

struct strings {
    char **items;
    size_t count;
};

void strings_add(struct strings *list, const char *text);
void strings_add_owned(struct strings *list, char *text);
PRINTF_LIKE(2, 3) void strings_addf(struct strings *list, const char *format, ...);
void strings_extend(struct strings *list, const struct strings *more);
/* Adds the pieces of `text` between separators, empty ones too. */
void strings_split(struct strings *list, const char *text, char separator);
bool strings_contain(const struct strings *list, const char *text);
void strings_sort(struct strings *list); /* By bytes. */
char *strings_join(const struct strings *list, const char *separator);
void strings_clear(struct strings *list);
