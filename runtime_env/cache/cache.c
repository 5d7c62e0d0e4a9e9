#include "runtime_env/cache/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/proc.h"
#include "base/text.h"
#include "runtime_env/cache/file_lock.h"
#include "runtime_env/cache/tree_summary.h"

/* Held, briefly, to take an entry or to decide that one goes. */
#define ENTRIES_LOCK "environments"
#define DOWNLOADS_LOCK CACHE_DOWNLOADS ".lock"
#define RECORD "record.json"

static char *key_path(const char *cache_dir, const char *key) {
    return xasprintf("%s/keys/%s", cache_dir, key);
}

static json_t *read_record(const char *folder) {
    OWNED(drop_memory) char *path = path_join(folder, RECORD);
    return json_load_file(path, 0, NULL);
}

/* A power cut may leave a new environment with empty files, so one that was never synced is trusted
 * only until the next boot. Syncing waits for a later use, when the kernel has long since written
 * it; at the end of the build it would often cost more than the build. */
static bool is_intact(const char *folder, const json_t *record) {
    OWNED(drop_memory) char *marker = path_join(folder, "synced");
    if (file_exists(marker))
        return true;
    /* The first release stored it with a newline. */
    const char *built_in = json_get_text(record, "boot_id");
    if (!built_in || !text_starts_with(built_in, proc_boot_id().text))
        return false;
    if (clock_now() - json_get_integer(record, "built_at") > MINUTE) {
        OWNED(drop_fd) int fd = open(folder, O_RDONLY | O_CLOEXEC);
        if (syncfs(fd) == 0)
            file_replace(marker, "", 0, 0600, false, &(struct error){0});
    }
    return true;
}

/* Forgets the users that have gone. */
static bool is_in_use(const char *folder) {
    OWNED(strings_clear) struct strings users = {0};
    paths_matching(folder, "users/*", &users);
    bool used = false;
    for (size_t i = 0; i < users.count; i++) {
        if (access(users.items[i], F_OK) != 0 && errno == ENOENT)
            unlink(users.items[i]);
        else
            used = true;
    }
    return used;
}

static bool add_user(const struct cache *cache, const char *folder, struct error *err) {
    OWNED(drop_memory) char *users = path_join(folder, "users");
    OWNED(drop_memory)
    char *link = xasprintf("%s/%.16s", users, digest_of(cache->user, strlen(cache->user)).hex);
    if (!folder_make(users, 0700, err))
        return false;
    is_in_use(folder);
    return symlink(cache->user, link) == 0 || errno == EEXIST ||
           fail_errno(err, "Cannot write in %s", users);
}

bool cache_take(const struct cache *cache, const char *key, struct cache_entry *entry,
                struct error *err) {
    OWNED(file_lock_release) struct file_lock file_lock = {0};
    if (!file_lock_acquire(cache->folder, ENTRIES_LOCK, NULL, &file_lock, err))
        return false;
    OWNED(drop_memory) char *link = key_path(cache->folder, key);
    OWNED(drop_memory) char *folder = realpath(link, NULL);
    OWNED(drop_json) json_t *record = folder ? read_record(folder) : NULL;
    OWNED(drop_memory) char *prefix = folder ? path_join(folder, "env") : NULL;
    if (!record || !folder_exists(prefix))
        return true;
    if (!add_user(cache, folder, err))
        return false;
    file_lock_release(&file_lock);
    if (!is_intact(folder, record))
        return true;
    OWNED(drop_memory) char *path = path_join(folder, RECORD);
    utimensat(AT_FDCWD, path, NULL, 0);
    *entry = (struct cache_entry){TAKE(folder), TAKE(prefix),
                                  json_incref(json_object_get(record, "facts"))};
    return true;
}

bool cache_begin(const struct cache *cache, struct cache_entry *entry, struct error *err) {
    OWNED(file_lock_release) struct file_lock file_lock = {0};
    OWNED(drop_memory) char *id = random_hex(6);
    OWNED(drop_memory) char *folder = xasprintf("%s/environments/%s", cache->folder, id);
    if (!file_lock_acquire(cache->folder, ENTRIES_LOCK, NULL, &file_lock, err) ||
        !add_user(cache, folder, err))
        return false;
    *entry = (struct cache_entry){.prefix = path_join(folder, "env"), .facts = json_object()};
    entry->folder = TAKE(folder);
    return true;
}

bool cache_publish(const struct cache *cache, const char *key, const struct cache_entry *entry,
                   struct error *err) {
    struct tree_summary summary = tree_summarise(entry->prefix);
    OWNED(drop_json)
    json_t *record =
        json_pack("{s:s,s:I,s:s,s:s,s:I,s:O}", "key", key, "size", (json_int_t)summary.size,
                  "fingerprint", summary.fingerprint.hex, "boot_id", proc_boot_id().text,
                  "built_at", (json_int_t)clock_now(), "facts", entry->facts);
    OWNED(drop_memory) char *text = json_to_text(record);
    OWNED(drop_memory) char *path = path_join(entry->folder, RECORD);
    OWNED(drop_memory) char *link = key_path(cache->folder, key);
    OWNED(drop_memory) char *keys = path_parent(link);
    OWNED(file_lock_release) struct file_lock file_lock = {0};
    if (!file_replace(path, text, strlen(text), 0600, false, err) ||
        !folder_make(keys, 0700, err) ||
        !file_lock_acquire(cache->folder, ENTRIES_LOCK, NULL, &file_lock, err))
        return false;
    unlink(link);
    return symlink(entry->folder, link) == 0 || fail_errno(err, "Cannot write in %s", keys);
}

void cache_entry_clear(struct cache_entry *entry) {
    free(entry->folder);
    free(entry->prefix);
    json_decref(entry->facts);
    *entry = (struct cache_entry){0};
}

void cache_discard(struct cache_entry *entry) {
    if (entry->folder)
        tree_remove(entry->folder, &(struct error){0});
    cache_entry_clear(entry);
}

/* The link of the key that leads to this entry, or NULL. */
static char *link_to(const char *cache_dir, const char *folder, const json_t *record) {
    const char *key = json_get_text(record, "key");
    OWNED(drop_memory) char *link = key ? key_path(cache_dir, key) : NULL;
    OWNED(drop_memory) char *target = link ? realpath(link, NULL) : NULL;
    return target && text_equal(path_name(target), path_name(folder)) ? TAKE(link) : NULL;
}

struct candidate {
    const char *folder;
    char *link;
    int64_t size, last_use;
};

/* Those that serve no key come first. */
static int by_last_use(const void *a, const void *b) {
    int64_t first = ((const struct candidate *)a)->last_use;
    int64_t second = ((const struct candidate *)b)->last_use;
    return COMPARE(first, second);
}

static struct candidate consider(const struct cache *cache, const char *folder) {
    OWNED(drop_json) json_t *record = read_record(folder);
    OWNED(drop_memory) char *path = path_join(folder, RECORD);
    struct candidate candidate = {folder, link_to(cache->folder, folder, record),
                                  json_get_integer(record, "size"), 0};
    struct stat info;
    if (candidate.link && stat(path, &info) == 0)
        candidate.last_use = info.st_mtim.tv_sec * SECOND + info.st_mtim.tv_nsec / 1000000;
    return candidate;
}

/* Once its key is gone nobody can take an entry, so it can be removed without the lock. */
static void choose_victims(const struct cache *cache, struct strings *victims) {
    OWNED(strings_clear) struct strings folders = {0};
    paths_matching(cache->folder, "environments/*", &folders);
    OWNED(drop_memory) struct candidate *all = xcalloc(folders.count + 1, sizeof *all);
    int64_t total = 0;
    for (size_t i = 0; i < folders.count; i++) {
        all[i] = consider(cache, folders.items[i]);
        total += all[i].size;
    }
    qsort(all, folders.count, sizeof *all, by_last_use);
    for (size_t i = 0; i < folders.count; i++) {
        bool unwanted = !all[i].link || (cache->limit && total > cache->limit);
        if (unwanted && !is_in_use(all[i].folder) && (!all[i].link || unlink(all[i].link) == 0)) {
            strings_add(victims, all[i].folder);
            total -= all[i].size;
        }
        free(all[i].link);
    }
}

static int lock_downloads(const struct cache *cache, int operation) {
    OWNED(drop_memory) char *path = path_join(cache->folder, DOWNLOADS_LOCK);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, operation) != 0)
        drop_fd(&fd);
    return fd;
}

int cache_hold_downloads(const struct cache *cache) {
    return lock_downloads(cache, LOCK_SH);
}

/* Measuring them takes long, and is worth it only after an eviction, or now and then. */
static bool downloads_are_due(const struct cache *cache) {
    OWNED(drop_memory) char *path = path_join(cache->folder, DOWNLOADS_LOCK);
    struct stat info;
    return stat(path, &info) == 0 && clock_now() - info.st_mtime * SECOND > HOUR &&
           utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

static void trim_downloads(const struct cache *cache) {
    OWNED(drop_memory) char *folder = path_join(cache->folder, CACHE_DOWNLOADS);
    if (!cache->limit || tree_summarise(folder).size <= cache->limit)
        return;
    OWNED(drop_fd) int alone = lock_downloads(cache, LOCK_EX | LOCK_NB);
    if (alone >= 0)
        tree_remove(folder, &(struct error){0});
}

bool cache_evict(const struct cache *cache, struct error *err) {
    OWNED(file_lock_release) struct file_lock file_lock = {0};
    OWNED(strings_clear) struct strings victims = {0};
    if (!file_lock_acquire(cache->folder, ENTRIES_LOCK, NULL, &file_lock, err))
        return false;
    choose_victims(cache, &victims);
    file_lock_release(&file_lock);
    /* Another setup may be removing the same; what stays is tried again after the next build. */
    for (size_t i = 0; i < victims.count; i++)
        tree_remove(victims.items[i], &(struct error){0});
    if (victims.count || downloads_are_due(cache))
        trim_downloads(cache);
    return true;
}

bool cache_verify(const char *prefix, bool *retired, struct error *err) {
    OWNED(drop_memory) char *folder = path_parent(prefix);
    OWNED(drop_json) json_t *record = read_record(folder);
    const char *built = json_get_text(record, "fingerprint");
    *retired = built && !text_equal(built, tree_summarise(prefix).fingerprint.hex);
    if (!*retired)
        return true;
    OWNED(drop_memory) char *entries = path_parent(folder);
    OWNED(drop_memory) char *cache_dir = path_parent(entries);
    OWNED(file_lock_release) struct file_lock file_lock = {0};
    if (!file_lock_acquire(cache_dir, ENTRIES_LOCK, NULL, &file_lock, err))
        return false;
    OWNED(drop_memory) char *link = link_to(cache_dir, folder, record);
    return !link || unlink(link) == 0 || fail_errno(err, "Cannot remove %s", link);
}
