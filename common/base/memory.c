#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory) {
    if (!memory) {
        fputs("jobsubmit: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *memory, size_t size) {
    return checked(realloc(memory, size ? size : 1));
}

char *xstrdup(const char *text) {
    return text ? checked(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t size) {
    return checked(strndup(text, size));
}

char *xasprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(size < 0 ? NULL : text);
}

void *array_grow(void *array, size_t count, size_t element_size) {
    /* The capacity is the next power of two, so it needs no field of its own. */
    if ((count & (count - 1)) == 0)
        array = xrealloc(array, (count ? count * 2 : 1) * element_size);
    memset((char *)array + count * element_size, 0, element_size);
    return array;
}
