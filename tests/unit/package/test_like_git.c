/* On random trees with random rules, we pack the files that `git ls-files` lists. */
#include "scratch.h"

#include <sys/stat.h>

#include "package/pack.h"

#define PICK(array) (array)[rand_r(seed) % COUNT_OF(array)]

static const char *const names[] = {"a",   "b",  "ab", "data", "a.log", "b.py", "é",  "模型.txt",
                                    "a b", "a ", "#a", "!a",   "[a]",   "*",    ".a", "A1"};
static const char *const segments[] = {
    "a",       "b",        "ab",    "data",     "*",     "**",    "*.log", "*.*",
    "a*",      "?",        "??",    "*b*",      "é",     "模型*", "[ab]",  "[!a]",
    "[^a-c]*", "[a",       "a\\ ",  "a ",       "\\#a",  "#a",    "\\!a",  "\\[a]",
    "\\*",     "[]a]",     "[^/]*", "[é]?",     "*a**b", "**.py", "[a-]b", "[[:upper:]]*",
    "a\\",     "[[:no:]]", "***",   "[\\a-\\b]"};

static void write_rules(unsigned *seed, const char *path) {
    OWNED(buffer_clear) struct buffer text = {0};
    for (int lines = 1 + rand_r(seed) % 5; lines > 0; lines--) {
        buffer_add_text(&text,
                        PICK(((const char *[]){"", "", "", "", "/", "!", "!", "!/", "**/"})));
        buffer_add_text(&text, PICK(segments));
        while (rand_r(seed) % 3 == 0 && text.data[text.size - 1] != '\\')
            buffer_printf(&text, "/%s", PICK(segments));
        buffer_add_text(&text, rand_r(seed) % 5 ? "\n" : "/\n");
    }
    struct error err;
    assert_ok(file_replace(path, text.data, text.size, 0644, false, &err));
}

static void grow_tree(unsigned *seed, const char *folder, int depth) {
    struct error err;
    assert_int_equal(mkdir(folder, 0755), 0);
    OWNED(drop_memory) char *rules = path_join(folder, ".gitignore");
    if (depth == 0 || rand_r(seed) % 3 == 0)
        write_rules(seed, rules);
    for (int count = 3 + rand_r(seed) % 4; count > 0; count--) {
        OWNED(drop_memory) char *path = path_join(folder, PICK(names));
        struct stat status;
        int kind = rand_r(seed) % 10;
        if (lstat(path, &status) == 0)
            continue;
        if (kind < 4 && depth < 3)
            grow_tree(seed, path, depth + 1);
        else if (kind == 4)
            assert_int_equal(symlink(".", path), 0);
        else
            assert_ok(file_replace(path, "", 0, 0644, false, &err));
    }
}

static void compare_with_git(const char *root) {
    OWNED(drop_memory)
    char *script = xasprintf("cd %s; git ls-files -zco --exclude-standard | tr '\\0' '\\n' | "
                             "LC_ALL=C sort > $OLDPWD/.git/theirs",
                             root);
    shell(script);
    OWNED(pack_list_clear) struct pack_list list = {0};
    struct error err;
    assert_ok(pack_list(root, &(struct pack_options){0}, &list, &err));
    OWNED(strings_clear) struct strings paths = {0};
    for (size_t i = 0; i < list.count; i++)
        if (list.entries[i].type != PACK_FOLDER)
            strings_addf(&paths, "%s\n", list.entries[i].path);
    assert_true(paths.count > 0);
    strings_sort(&paths);
    OWNED(drop_memory) char *ours = strings_join(&paths, "");
    assert_ok(file_replace(".git/ours", ours, strlen(ours), 0644, false, &err));
    shell("diff .git/theirs .git/ours > .git/diff && exit; head .git/diff\n"
          "sed -n 's|^[<>] |./|p' .git/diff | git check-ignore -vn --stdin | head; exit 1");
}

/* Many trees share one repository, so that git is started only a few times. */
static void test_random_trees(void **state) {
    (void)state;
    shell("git init -q; echo '*.py' > .git/info/exclude; echo '/*/*/ab' > .gitignore");
    for (unsigned number = 1; number <= 300; number++) {
        OWNED(drop_memory) char *folder = xasprintf("seed%u", number);
        grow_tree(&(unsigned){number}, folder, 0);
    }
    compare_with_git(".");
    shell("git ls-files -zo | LC_ALL=C sed -zn '1~7p' | git update-index -z --add --stdin");
    compare_with_git(".");
    compare_with_git("seed1");
    compare_with_git("seed2");
}

int main(void) {
    setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
    const struct CMUnitTest tests[] = {scratch_test(test_random_trees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
