/* Ownership and allocation. A variable that owns something says so with OWNED and is initialised
 * where it is declared; any other pointer is borrowed. Running out of memory aborts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define OWNED(release) __attribute__((cleanup(release)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Hands an owned pointer on, leaving NULL behind. */
#define TAKE(pointer)                                                                              \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

#define SWAP(a, b)                                                                                 \
    __extension__({                                                                                \
        __typeof__(a) swapped_ = (a);                                                              \
        (a) = (b);                                                                                 \
        (b) = swapped_;                                                                            \
    })

/* Appends a zeroed element to a malloc'ed array of `count` elements and yields its address. */
#define APPEND(array, count)                                                                       \
    ((array) = array_grow((array), (count), sizeof *(array)), &(array)[(count)++])

/* For OWNED(drop_memory) on a pointer of any type. */
static inline void drop_memory(void *pointer) {
    free(*(void **)pointer);
}

/* As qsort wants it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *memory, size_t size);
char *xstrdup(const char *text); /* NULL gives NULL. */
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
/* APPEND's helper. The array must have been grown by nothing else. */
__attribute__((returns_nonnull)) void *array_grow(void *array, size_t count, size_t element_size);
