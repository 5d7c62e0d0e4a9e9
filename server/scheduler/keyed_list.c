#include "server/scheduler/keyed_list.h"

#include <string.h>

static int64_t key_of(const void *item) {
    return *(const int64_t *)item;
}

size_t keyed_place(const struct keyed_list *list, int64_t key) {
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (key_of(list->items[middle]) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *keyed_find(const struct keyed_list *list, int64_t key) {
    size_t place = keyed_place(list, key);
    return place < list->count && key_of(list->items[place]) == key ? list->items[place] : NULL;
}

void keyed_insert(struct keyed_list *list, void *item) {
    if (list->count == list->capacity) {
        list->capacity = list->capacity * 2 + 8;
        list->items = xrealloc(list->items, list->capacity * sizeof(void *));
    }
    size_t place = keyed_place(list, key_of(item));
    memmove(&list->items[place + 1], &list->items[place], (list->count++ - place) * sizeof(void *));
    list->items[place] = item;
}

void *keyed_remove(struct keyed_list *list, int64_t key) {
    void *item = keyed_find(list, key);
    if (item) {
        size_t place = keyed_place(list, key);
        memmove(&list->items[place], &list->items[place + 1],
                (--list->count - place) * sizeof(void *));
    }
    return item;
}

void keyed_clear(struct keyed_list *list, void (*release)(void *item)) {
    for (size_t i = 0; i < list->count; i++)
        release(list->items[i]);
    free(list->items);
    *list = (struct keyed_list){0};
}
