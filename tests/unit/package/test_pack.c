/* What goes into a package, and that it comes out the same. */
#include "scratch.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "package/archive.h"
#include "package/pack.h"

#define COMMIT "git -c user.name=t -c user.email=t@localhost commit -qm files"

/* The entries as "a b/ b/c link>target", then each warning after a "|". */
static char *listing(const char *root, const char *excludes, const char *includes,
                     struct pack_options options) {
    if (excludes)
        strings_split(&options.excludes, excludes, ' ');
    if (includes)
        strings_split(&options.includes, includes, ' ');
    OWNED(pack_list_clear) struct pack_list list = {0};
    struct error err;
    assert_ok(pack_list(root, &options, &list, &err));
    strings_clear(&options.excludes);
    strings_clear(&options.includes);
    struct buffer out = {0};
    for (const struct pack_entry *entry = list.entries; entry != list.entries + list.count; entry++)
        buffer_printf(&out, "%s%s%s%s", out.size ? " " : "", entry->path,
                      (const char *[]){"", "/", ">"}[entry->type],
                      entry->target ? entry->target : "");
    for (size_t i = 0; i < list.warnings.count; i++)
        buffer_printf(&out, "|%s", list.warnings.items[i]);
    return buffer_take(&out);
}

#define assert_packs(root, excludes, includes, expected)                                           \
    assert_owned_equal(listing(root, excludes, includes, (struct pack_options){0}), expected)

static struct digest pack(const char *root, const char *unpack_into) {
    OWNED(pack_list_clear) struct pack_list list = {0};
    OWNED(drop_fd) int fd = -1;
    struct error err;
    struct digest written, read;
    assert_ok(pack_list(root, &(struct pack_options){0}, &list, &err));
    assert_ok(file_temporary(&fd, &err));
    assert_ok(pack_write(&list, fd, &written, NULL, NULL, &err));
    assert_ok(digest_of_file(fd, &read, &err));
    assert_string_equal(written.hex, read.hex);
    assert_ok(package_check(fd, &(struct package_limits){0}, &err));
    if (unpack_into)
        assert_ok(folder_make(unpack_into, 0755, &err) &&
                  package_unpack(fd, unpack_into, NULL, &err));
    return written;
}

static void test_a_tree_arrives_byte_for_byte(void **state) {
    (void)state;
    shell("mkdir -p a/données a/empty; cd a; echo x > données/模型.txt; : > nothing; seq 99999 > "
          "big\n"
          "printf 'echo ran' > run.sh; chmod 755 run.sh; ln -s données/模型.txt link\n"
          "touch \"$(printf 'latin\\351')\" \"$(printf 'e\\314\\201')\" é 'a\\b' ' ' ./-x ._mine\n"
          "touch \"$(printf 'new\\nline')\"; touch -d 1960-01-01 big; touch -d 2200-01-01 nothing\n"
          "long=$(printf %0200d 1); mkdir -p $long/$long; ln -s $long/$long far; ln big hard");
    pack("a", "b");
    assert_owned_equal(shell_output("diff -r --no-dereference a b; b/run.sh"), "ran\n");
    shell("mkdir none");
    pack("none", "c");
    shell("rmdir c");
}

static void test_only_content_and_the_execute_bit_decide_the_id(void **state) {
    (void)state;
    shell("mkdir a b; echo 1 > a/x; echo 2 > a/y; echo 2 > b/y; echo 1 > b/x; ln -s b current\n"
          "touch -d 2011-01-01 b/x; chmod 600 b/y");
    struct digest first = pack("a", NULL);
    assert_string_equal(first.hex, pack("current", NULL).hex);
    shell("chmod +x b/x; echo 3 > a/x");
    assert_string_not_equal(first.hex, pack("b", NULL).hex);
    assert_string_not_equal(first.hex, pack("a", NULL).hex);
}

static void test_tools_folders_are_left_out(void **state) {
    (void)state;
    shell("mkdir -p .git .venv/lib conda/conda-meta venv; touch .git/x .venv/pyvenv.cfg .env\n"
          "touch .venv/lib/a.py conda/conda-meta/history venv/code.py");
    assert_packs(".", NULL, NULL, ".env venv/ venv/code.py");
    assert_packs(".", NULL, "*.py *", ".env venv/ venv/code.py");
    assert_packs(".", "venv", ".git .venv/lib/a.py",
                 ".env .git/ .git/x .venv/ .venv/lib/ .venv/lib/a.py");
}

static void test_our_rules_override_gits(void **state) {
    (void)state;
    shell("mkdir data vendor; touch a.py b.py data/big data/small vendor/v.so vendor/v.pyc\n"
          "printf '.*\\ndata/\\nvendor/\\n*.so\\n' > .gitignore");
    assert_packs(".", NULL, NULL, "a.py b.py");
    assert_packs(".", "*.py", "./data/small b.py", "b.py data/ data/small");
    assert_packs(".", "*.pyc", "vendor/", "a.py b.py vendor/ vendor/v.so");
    assert_packs(".", "data", "small", "a.py b.py data/ data/small");
    assert_packs(".", NULL, "*.missing", "a.py b.py");
    shell("printf 'a.py\\n!vendor/\\n!data/small' > .jobsubmitignore");
    assert_packs(".", "vendor", NULL, "b.py data/ data/small");
    assert_packs(".", NULL, "a.py", "a.py b.py data/ data/small vendor/ vendor/v.pyc vendor/v.so");
}

static void test_ignore_files_as_people_save_them(void **state) {
    (void)state;
    static const char *const forms[] = {
        "printf '\\357\\273\\277é.log\\r\\n.*\\r\\n'",
        "printf 'é.log \\t\\r.*'",
        "printf '# \\223caf\\351\\224\\n\\351.log\\n.*\\n'",
        "printf 'é.log\\r\\n.*\\r\\n' | iconv -f utf-8 -t utf-16",
        "printf 'é.log\\n.*' | iconv -f utf-8 -t utf-16be",
        "printf 'é.log\\nIcon\\r\\r\\nIcon[\\r]\\n.*'",
    };
    shell("touch é.log Icon ]");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        OWNED(drop_memory) char *script = xasprintf("%s > .gitignore", forms[i]);
        shell(script);
        assert_packs(".", NULL, NULL, "Icon ]");
    }
    shell("printf 'one\\ntwo and\\0 more\\n' > .gitignore");
    struct error err;
    assert_false(pack_list(".", &(struct pack_options){0}, &(struct pack_list){0}, &err));
    assert_contains(err.message, ".gitignore: There is something other than text on line 2");
}

static void test_rules_from_the_repository(void **state) {
    (void)state;
    shell(
        "git init -q; mkdir -p sub/data build; cd sub; touch a.log b.tmp c.py data/x data/y d.own\n"
        "printf '*.log\\ndata\\n/build\\n' > ../.gitignore; echo '*.tmp' > ../.git/info/exclude\n"
        "echo '*.own' > ../.git/user; git config core.excludesFile .git/user\n"
        "touch ../build/out.log; git add -f data/x; " COMMIT);
    assert_packs("sub", NULL, NULL, "c.py data/ data/x");
    assert_packs("build", NULL, NULL, "out.log");
    assert_owned_equal(package_ignoring_rule("sub", "./b.tmp"),
                       ".git/info/exclude, line 1 (*.tmp)");
    assert_owned_equal(package_ignoring_rule(".", "sub/data/y"), ".gitignore, line 2 (data)");
    assert_null(package_ignoring_rule(".", "sub/data/x"));
    assert_null(package_ignoring_rule(".", "sub/missing.py"));

    shell("git worktree add -q linked; touch linked/sub/e.tmp; git init -q sub/inner\n"
          "touch sub/inner/kept.log");
    assert_packs("linked", NULL, NULL, "sub/ sub/data/ sub/data/x");
    assert_packs("sub", "data", NULL, "c.py inner/ inner/kept.log");
}

static void test_an_empty_package_says_why(void **state) {
    (void)state;
    shell("echo '*' > .gitignore; touch a.py");
    OWNED(drop_memory) char *text = listing(".", NULL, NULL, (struct pack_options){0});
    assert_contains(text, "it is all left out, starting with .gitignore, line 1 (*).");
}

static void test_links(void **state) {
    (void)state;
    shell("mkdir -p p/sub outside; touch p/a outside/b; ln -s $PWD/p/a p/sub/absolute\n"
          "ln -s ../outside p/out; ln -s ../p/a p/round; ln -s b outside/c; ln -s .. outside/up");
    assert_packs(
        "p", NULL, NULL,
        "a out>../outside round>a sub/ sub/absolute>../a|out is a link to ../outside, outside "
        "the folder, and its target is not packed; --follow-links would pack it.");
    assert_owned_equal(listing("p", "sub", NULL, (struct pack_options){.follow_links = true}),
                       "a out/ out/b out/c>b out/up>.. round>a|out/up is a link to .., outside the "
                       "folder, and its target is not packed.");
    assert_packs("p", "a out sub", NULL,
                 "round>a|round is a link to a, which is ignored; --include would pack it.");
}

static void test_sockets_and_pipes_are_left_out_with_a_warning(void **state) {
    (void)state;
    OWNED(drop_fd) int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {AF_UNIX, "s"};
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    shell("mkfifo .gitignore; touch a");
    assert_packs(".", NULL, NULL,
                 "a|.gitignore is left out: it is a named pipe.|s is left out: it is a socket.");
}

static void test_modules_keep_their_names(void **state) {
    (void)state;
    shell("mkdir v2; touch v2/__init__.py one.py; ln -s v2 lib");
    struct pack_options options = {.keep_name = true};
    assert_owned_equal(listing("lib/", NULL, NULL, options), "lib/ lib/__init__.py");
    assert_owned_equal(listing("v2/.", NULL, NULL, options), "v2/ v2/__init__.py");
    assert_owned_equal(listing("one.py", NULL, NULL, options), "one.py");
    struct error err;
    assert_false(pack_list("one.py", &(struct pack_options){0}, &(struct pack_list){0}, &err));
    assert_contains(err.message, "not a folder");
}

int main(void) {
    setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
    const struct CMUnitTest tests[] = {
        scratch_test(test_a_tree_arrives_byte_for_byte),
        scratch_test(test_only_content_and_the_execute_bit_decide_the_id),
        scratch_test(test_tools_folders_are_left_out),
        scratch_test(test_our_rules_override_gits),
        scratch_test(test_ignore_files_as_people_save_them),
        scratch_test(test_rules_from_the_repository),
        scratch_test(test_an_empty_package_says_why),
        scratch_test(test_links),
        scratch_test(test_sockets_and_pipes_are_left_out_with_a_warning),
        scratch_test(test_modules_keep_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
