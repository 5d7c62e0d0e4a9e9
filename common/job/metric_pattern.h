/* A pattern of a spec's `metrics`: PCRE2, with one group that captures the number. */
#pragma once

#include "base/error.h"

struct metric_pattern;

/* An error's message is the rest of a sentence that begins with the pattern's name. */
bool metric_pattern_compile(const char *text, struct metric_pattern **out, struct error *err);
void drop_metric_pattern(struct metric_pattern **pattern);

struct metric_match {
    size_t start, end;       /* Of the group. */
    size_t next;             /* Where the search goes on. Start with {0}. */
    int64_t steps, position; /* Spent on this line so far, and where the last one was. */
};

enum match_result { MATCH_FOUND, MATCH_NONE, MATCH_TOO_SLOW };

/* Finds the next match in a line, which need not be UTF-8. */
enum match_result metric_pattern_find(struct metric_pattern *pattern, const char *line, size_t size,
                                      struct metric_match *match);
