#include "service/notify/topics.h"

#include <stdlib.h>
#include <string.h>

void topics_add(struct buffer *topics, struct topic topic) {
    buffer_add_byte(topics, (char)topic.kind);
    buffer_add_integer(topics, topic.key);
    buffer_add_byte(topics, ' ');
}

bool topics_next(const char **text, struct topic *out) {
    const char *word = *text + strspn(*text, " ");
    if (!*word)
        return false;
    *out = (struct topic){(enum topic_kind)word[0], strtoll(word + 1, NULL, 10)};
    *text = word + strcspn(word, " ");
    return true;
}
