/* A hash map from byte strings to borrowed, non-NULL pointers. Keys are copied. {0} is empty. */
#pragma once

#include "base/memory.h"

struct map {
    struct map_entry **buckets;
    size_t bucket_count, count;
};

void *map_get(const struct map *map, const void *key, size_t key_size);
/* These two return the value that was there, or NULL. */
void *map_put(struct map *map, const void *key, size_t key_size, void *value);
void *map_remove(struct map *map, const void *key, size_t key_size);
/* Empties the map, passing each value to `release` unless that is NULL. */
void map_clear(struct map *map, void (*release)(void *));
