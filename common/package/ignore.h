/* Ignore rules with git's syntax and meaning. Paths have no leading or trailing slash. */
#pragma once

#include "base/error.h"

struct ignore_rule {
    char *text;    /* As written. */
    char *pattern; /* Without its "!", its leading slash and its trailing slash. */
    char *source;  /* ".gitignore, line 3" */
    size_t base;   /* The length of the path of the rule's folder, with its slash; 0 at the top. */
    bool negated, folders_only;
    bool anchored; /* It matches the path from its folder; otherwise the name, at any depth. */
};

/* A stack: a walk adds a folder's rules on entering it and drops them on leaving. The later wins.
 */
struct ignore_rules {
    struct ignore_rule *items;
    size_t count, capacity;
};

/* One line; a blank one or a comment adds nothing. */
void ignore_add_line(struct ignore_rules *rules, const char *line, size_t base, const char *source);
/* A missing file adds nothing. `name` is what messages call it. */
bool ignore_add_file(struct ignore_rules *rules, const char *path, size_t base, const char *name,
                     struct error *err);
void ignore_truncate(struct ignore_rules *rules, size_t count);
void ignore_clear(struct ignore_rules *rules);

/* The last rule that matches the path itself, or NULL. All rules must stand above the path. */
const struct ignore_rule *ignore_match(const struct ignore_rules *rules, const char *path,
                                       bool is_folder);
/* Whether a negated rule could match something below the folder. With `by_name`, only a rule that
 * spells out the way there counts. */
bool ignore_may_keep_below(const struct ignore_rules *rules, const char *folder, bool by_name);
