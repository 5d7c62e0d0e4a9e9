/* UUIDs, as jobs' ids are written. */
#pragma once

#include <stdbool.h>

struct uuid_text {
    char text[37];
};

struct uuid_text uuid_text_random(void);
/* Returns it in lower case. */
bool uuid_text_parse(const char *text, struct uuid_text *out);
