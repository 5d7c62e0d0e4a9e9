/* What git would leave out of one repository, or of a plain folder with .gitignore files.
 * Paths here are absolute, less their first slash, since rules may stand above what is packed. */
#pragma once

#include "base/map.h"
#include "package/ignore.h"

struct git_view {
    char *folder; /* Where git is asked what it tracks; NULL outside a repository. */
    struct ignore_rules rules;
    bool asked;
    struct map tracked; /* Files, and the folders that hold them, relative to `folder`. */
};

/* Loads the rules that reach `folder` from above: the user's, the repository's, and the .gitignore
 * files of its parents. Its own .gitignore is for the caller to add. */
bool git_view_open(const char *folder, struct git_view *out, struct error *err);
/* Git keeps what it tracks, whatever the rules say. False wherever git cannot be asked. */
bool git_view_tracks(struct git_view *view, const char *path);
void git_view_clear(struct git_view *view);
