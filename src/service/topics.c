#include "service/topics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void topics_add(struct buffer *topics, struct topic topic) {
    buffer_printf(topics, "%c%" PRId64 " ", topic.kind, topic.key);
}

bool topics_next(const char **text, struct topic *out) {
    const char *word = *text + strspn(*text, " ");
    if (!*word)
        return false;
    *out = (struct topic){(enum topic_kind)word[0], strtoll(word + 1, NULL, 10)};
    *text = word + strcspn(word, " ");
    return true;
}
