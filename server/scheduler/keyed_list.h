/* Pointers to structs whose first member is an int64_t key, kept in the order of that key. */
#pragma once

#include "base/memory.h"

struct keyed_list {
    void **items;
    size_t count, capacity;
};

/* Where the key is, or would be put. */
size_t keyed_place(const struct keyed_list *list, int64_t key);
void *keyed_find(const struct keyed_list *list, int64_t key);
/* Of an item whose key is not in the list. */
void keyed_insert(struct keyed_list *list, void *item);
/* Returns the item, or NULL. */
void *keyed_remove(struct keyed_list *list, int64_t key);
void keyed_clear(struct keyed_list *list, void (*release)(void *item));
