/* A text file that the build compiled in (embed_files in cmake/folders.cmake). */
#pragma once

struct embedded {
    const char *name; /* Without its extension. */
    const char *text;
    int index; /* In its group, by name. */
};
