#include "scratch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/units.h"
#include "runtime_env/cache/cache.h"

/* A cache in the test's folder, used by a run that lasts until its folder "run" is removed. */
struct fixture {
    struct cache cache;
    char *user;
};

static void fixture_clear(struct fixture *fixture) {
    free(fixture->user);
}

static struct fixture fixture_in(const char *folder, int64_t limit) {
    char *user = path_join(folder, "run");
    shell("mkdir run");
    return (struct fixture){{folder, user, limit}, user};
}

/* Builds an entry of about 1 MiB, last used at that second, and gives its prefix. */
static char *build(const struct cache *cache, const char *key, time_t last_use) {
    OWNED(cache_entry_clear) struct cache_entry entry = {0};
    struct error err;
    assert_ok(cache_begin(cache, &entry, &err));
    OWNED(drop_memory)
    char *script = xasprintf("mkdir -p '%s/lib'; head -c 1M /dev/urandom > '%s/lib/a.py'",
                             entry.prefix, entry.prefix);
    shell(script);
    if (key) {
        assert_ok(cache_publish(cache, key, &entry, &err));
        OWNED(drop_memory) char *record = path_join(entry.folder, "record.json");
        struct timespec times[2] = {{last_use, 0}, {last_use, 0}};
        assert_int_equal(utimensat(AT_FDCWD, record, times, 0), 0);
    }
    return TAKE(entry.prefix);
}

static bool serves(const struct cache *cache, const char *key) {
    OWNED(cache_entry_clear) struct cache_entry entry = {0};
    struct error err;
    assert_ok(cache_take(cache, key, &entry, &err));
    return entry.prefix != NULL;
}

static void test_the_least_recently_used_go_once_nobody_uses_them(void **state) {
    OWNED(fixture_clear) struct fixture fixture = fixture_in(*state, 2 * MIB + 500 * KIB);
    const struct cache *cache = &fixture.cache;
    free(build(cache, "first", 1));
    OWNED(drop_memory) char *second = build(cache, "second", 2);
    free(build(cache, "third", 3));
    OWNED(drop_memory) char *half_built = build(cache, NULL, 0);
    struct error err;
    assert_true(serves(cache, "first"));
    assert_ok(cache_evict(cache, &err));
    assert_true(folder_exists(second) && folder_exists(half_built));

    shell("rmdir run; mkdir downloads; head -c 3M /dev/urandom > downloads/wheel");
    assert_ok(cache_evict(cache, &err));
    assert_false(folder_exists(second) || folder_exists(half_built) || folder_exists("downloads"));
    assert_true(serves(cache, "first") && serves(cache, "third"));
    assert_false(serves(cache, "second"));
}

static void test_any_change_but_bytecode_retires_an_entry(void **state) {
    static const struct {
        const char *change;
        bool retires;
    } cases[] = {
        {"cat a.py > /dev/null; mkdir __pycache__; touch __pycache__/a.pyc", false},
        {"touch b.py", true},
        {"rm a.py", true},
        {"chmod 700 .", true},
        /* File times tick coarsely, and no job starts within a tick of its build. */
        {"cp -p a.py ../../old; printf x | dd of=a.py conv=notrunc; touch -r ../../old a.py\n"
         "until [ $(stat -c %.9Z a.py) != $(stat -c %.9Y a.py) ]; do touch -r ../../old a.py; done",
         true},
    };
    OWNED(fixture_clear) struct fixture fixture = fixture_in(*state, 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(drop_memory) char *prefix = build(&fixture.cache, "key", 1);
        OWNED(drop_memory) char *script = xasprintf("cd '%s/lib'; %s", prefix, cases[i].change);
        shell(script);
        bool retired;
        struct error err;
        assert_ok(cache_verify(prefix, &retired, &err));
        if (retired != cases[i].retires || serves(&fixture.cache, "key") == retired)
            fail_msg("After `%s` the verdict is wrong.", cases[i].change);
    }
}

static void test_only_what_was_synced_outlasts_a_reboot(void **state) {
    OWNED(fixture_clear) struct fixture fixture = fixture_in(*state, 0);
    free(build(&fixture.cache, "new", 1));
    free(build(&fixture.cache, "old", 1));
    shell("sed -i 's/\"built_at\":[0-9]*/\"built_at\":1/' keys/old/record.json");
    assert_true(serves(&fixture.cache, "new") && serves(&fixture.cache, "old"));
    shell("sed -i 's/\"boot_id\":\"/&earlier/' environments/*/record.json");
    assert_false(serves(&fixture.cache, "new"));
    assert_true(serves(&fixture.cache, "old"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_the_least_recently_used_go_once_nobody_uses_them),
        scratch_test(test_any_change_but_bytecode_retires_an_entry),
        scratch_test(test_only_what_was_synced_outlasts_a_reboot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
