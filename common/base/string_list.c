#include "base/string_list.h"

#include <string.h>

#include "base/buffer.h"

void strings_add_owned(struct strings *list, char *text) {
    /* The capacity is twice the next power of two, which leaves room for the closing NULL. */
    size_t count = list->count;
    if ((count & (count - 1)) == 0)
        list->items = xrealloc(list->items, (2 * count + 2) * sizeof *list->items);
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text) {
    strings_add_owned(list, xstrdup(text));
}

void strings_addf(struct strings *list, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    strings_add_owned(list, buffer_take(&text));
}

void strings_extend(struct strings *list, const struct strings *more) {
    for (size_t i = 0, count = more->count; i < count; i++)
        strings_add(list, more->items[i]);
}

void strings_split(struct strings *list, const char *text, char separator) {
    for (const char *end; (end = strchr(text, separator)); text = end + 1)
        strings_add_owned(list, xstrndup(text, end - text));
    strings_add(list, text);
}

bool strings_contain(const struct strings *list, const char *text) {
    for (size_t i = 0; text && i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

char *strings_join(const struct strings *list, const char *separator) {
    struct buffer out = {0};
    for (size_t i = 0; i < list->count; i++) {
        buffer_add_text(&out, i ? separator : "");
        buffer_add_text(&out, list->items[i]);
    }
    return buffer_take(&out);
}

void strings_clear(struct strings *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}
