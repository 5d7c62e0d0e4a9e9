#include "base/map.h"

#include <string.h>

struct map_entry {
    struct map_entry *next;
    void *value;
    uint64_t hash;
    size_t key_size;
    char key[];
};

/* FNV-1a, folded so that the low bits, which pick the bucket, depend on all the others. */
static uint64_t hash_of(const void *key, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)key)[i]) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

/* The link that points at the key's entry, or at the end of its bucket. */
static struct map_entry **find(const struct map *map, uint64_t hash, const void *key, size_t size) {
    struct map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    for (; *link; link = &(*link)->next)
        if ((*link)->hash == hash && (*link)->key_size == size && !memcmp((*link)->key, key, size))
            break;
    return link;
}

static void grow(struct map *map) {
    size_t count = map->bucket_count ? 2 * map->bucket_count : 16;
    struct map_entry **buckets = xcalloc(count, sizeof *buckets);
    for (size_t i = 0; i < map->bucket_count; i++)
        for (struct map_entry *entry; (entry = map->buckets[i]);) {
            map->buckets[i] = entry->next;
            entry->next = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
}

void *map_get(const struct map *map, const void *key, size_t key_size) {
    if (!map->count)
        return NULL;
    const struct map_entry *entry = *find(map, hash_of(key, key_size), key, key_size);
    return entry ? entry->value : NULL;
}

void *map_put(struct map *map, const void *key, size_t key_size, void *value) {
    if (map->count >= map->bucket_count)
        grow(map);
    uint64_t hash = hash_of(key, key_size);
    struct map_entry **link = find(map, hash, key, key_size);
    if (!*link) {
        *link = xcalloc(1, sizeof **link + key_size);
        (*link)->hash = hash;
        (*link)->key_size = key_size;
        memcpy((*link)->key, key, key_size);
        map->count++;
    }
    void *old = (*link)->value;
    (*link)->value = value;
    return old;
}

void *map_remove(struct map *map, const void *key, size_t key_size) {
    if (!map->count)
        return NULL;
    struct map_entry **link = find(map, hash_of(key, key_size), key, key_size);
    OWNED(drop_memory) struct map_entry *entry = *link;
    if (!entry)
        return NULL;
    *link = entry->next;
    map->count--;
    return entry->value;
}

void map_clear(struct map *map, void (*release)(void *)) {
    struct map old = *map;
    *map = (struct map){0};
    for (size_t i = 0; i < old.bucket_count; i++)
        for (struct map_entry *entry; (entry = old.buckets[i]);) {
            old.buckets[i] = entry->next;
            if (release)
                release(entry->value);
            free(entry);
        }
    free(old.buckets);
}
