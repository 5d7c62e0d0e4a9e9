/* Archives as other programs make them, whole and damaged. Python and tar write the inputs. */
#include "scratch.h"

#include <fcntl.h>

#include "package/archive.h"

static void python(const char *code) {
    OWNED(drop_memory)
    char *script = xasprintf(
        "python3 -S - <<'END'\n"
        "import io, tarfile as T, zipfile as Z\n"
        "def tar(path, *members):\n"
        "    with T.open(path, 'w') as out:\n"
        "        for name, kind, link in members:\n"
        "            info = T.TarInfo(name); info.type = kind; info.linkname = link\n"
        "            out.addfile(info)\n"
        "def zip(path, **members):\n"
        "    with Z.ZipFile(path, 'w') as out:\n"
        "        for name, data in members.items(): out.writestr(name, data)\n"
        "def edit(path, old, new):\n"
        "    data = open(path, 'rb').read(); open(path, 'wb').write(data.replace(old, new))\n"
        "%s\nEND",
        code);
    shell(script);
}

/* Unpacks into a fresh "out"; returns the sole folder and then all that is there. */
static char *unpack(const char *path) {
    OWNED(drop_fd) int fd = open(path, O_RDONLY);
    OWNED(drop_memory) char *sole = NULL;
    struct error err;
    assert_ok(package_check(fd, &(struct package_limits){0}, &err));
    assert_ok(tree_remove("out", &err) && folder_make("out", 0755, &err));
    assert_ok(package_unpack(fd, "out", &sole, &err));
    OWNED(drop_memory)
    char *found =
        shell_output("find out -mindepth 1 -printf ' %P\\n' | LC_ALL=C sort | tr -d '\\n'");
    return xasprintf("[%s]%s", sole ? sole : "", found);
}

static void assert_refused(const char *path, const char *reason) {
    OWNED(drop_fd) int fd = open(path, O_RDONLY);
    struct error checked, err;
    assert_true(fd >= 0);
    if (package_check(fd, &(struct package_limits){0}, &checked))
        fail_msg("%s was accepted", path);
    assert_int_equal(checked.kind, ERROR_INVALID);
    assert_contains(checked.message, reason);
    assert_ok(tree_remove("out", &err) && folder_make("out", 0755, &err));
    assert_false(package_unpack(fd, "out", NULL, &err));
    assert_string_equal(err.message, checked.message);
}

static void test_every_compression(void **state) {
    (void)state;
    shell("mkdir p; seq 50000 > p/a; echo 'echo ran' > p/run; chmod 750 p/run; ln -s a p/link\n"
          "ln p/a p/hard; mkfifo p/pipe; tar cf plain ./p p/a p/a; tar czf gz p; tar cjf bz p\n"
          "tar cJf xz --format=pax p; (head -c 9999 plain | gzip; tail -c +10000 plain | gzip) > "
          "two");
    static const char *const paths[] = {"plain", "gz", "bz", "xz", "two"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_owned_equal(unpack(paths[i]), "[p] p p/a p/hard p/link p/run");
        assert_owned_equal(shell_output("cmp p/a out/p/hard; readlink out/p/link; out/p/run"),
                           "a\nran\n");
    }
}

static void test_zips_from_other_systems(void **state) {
    (void)state;
    python("zip('mac', **{'p/a': '', '__MACOSX/p/._a': '', 'p/._b': '', '.DS_Store': ''})\n"
           "zip('windows', **{'p\\\\d\\\\': '', 'p\\\\cafX': '', 'p/q\\\\r': ''})\n"
           "edit('windows', b'cafX', b'caf\\x82')\n"
           "zip('unflagged', **{'cafXX': '', '模型': ''}); edit('unflagged', b'XX', 'é'.encode())\n"
           "zip('empty'); zip('flat', a='')\n"
           "with Z.ZipFile('modes', 'w') as out:\n"
           "    for name, mode, data in ('run', 0o104755, 'echo ran'), ('link', 0o120777, 'run'):\n"
           "        info = Z.ZipInfo(name); info.external_attr = mode << 16; out.writestr(info, "
           "data)");
    assert_owned_equal(unpack("mac"), "[p] .DS_Store p p/a");
    assert_owned_equal(unpack("windows"), "[p] p p/café p/d p/q p/q/r");
    assert_owned_equal(unpack("unflagged"), "[] café 模型");
    assert_owned_equal(unpack("empty"), "[]");
    assert_owned_equal(unpack("flat"), "[] a");
    assert_owned_equal(unpack("modes"), "[] link run");
    assert_owned_equal(shell_output("test -L out/link; test ! -u out/run; out/link"), "ran\n");
}

static void test_what_github_and_streaming_writers_make(void **state) {
    (void)state;
    shell("git init -q p; cd p; seq 9999 > a; chmod +x a; ln -s a l; git add .\n"
          "git -c user.name=t -c user.email=t@localhost commit -qm files\n"
          "for kind in zip tgz; do git archive --prefix=p-main/ -o ../p.$kind HEAD; done");
    /* Without a way back, as in Finder, the sizes follow the data. */
    python("import subprocess; pipe = subprocess.Popen('cat > p.streamed', shell=True, stdin=-1)\n"
           "with Z.ZipFile(pipe.stdin, 'w', Z.ZIP_DEFLATED) as out:\n"
           "    out.writestr('p-main/', ''); out.write('p/a', 'p-main/a'); "
           "out.writestr('p-main/l', '')\n"
           "pipe.communicate()");
    static const char *const paths[] = {"p.zip", "p.tgz", "p.streamed"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_owned_equal(unpack(paths[i]), "[p-main] p-main p-main/a p-main/l");
        shell("cmp p/a out/p-main/a; test -x out/p-main/a");
    }
}

static void test_a_tars_names_are_kept_byte_for_byte(void **state) {
    (void)state;
    python("tar('pax', ('e\\u0301', T.REGTYPE, ''), ('\\xe9', T.REGTYPE, ''),\n"
           "    ('link', T.SYMTYPE, '模型'), ('hard', T.LNKTYPE, '\\xe9'), ('x\\udce9', T.REGTYPE, "
           "''))");
    assert_owned_equal(unpack("pax"), "[] e\u0301 hard link x\xe9 \u00e9");
    assert_owned_equal(shell_output("readlink out/link"), "模型\n");
}

static void test_nothing_lands_outside(void **state) {
    (void)state;
    python("import os; os.mkdir('beside'); open('beside/kept', 'w').write('kept')\n"
           "F, L, H, D = T.REGTYPE, T.SYMTYPE, T.LNKTYPE, T.DIRTYPE\n"
           "tar('up', ('a/../../beside/x', F, '')); tar('absolute', (os.getcwd() + '/beside/x', F, "
           "''))\n"
           "tar('through', ('l', L, '../beside'), ('l/d/x', F, ''))\n"
           "tar('hard', ('h', H, '../beside/kept'))\n"
           "tar('hard_through', ('l', L, '../beside'), ('h', H, 'l/kept'))\n"
           "tar('both', ('l/x', F, ''), ('l', L, '../beside')); tar('long', ('x' * 256, F, ''))\n"
           "tar('over', ('l', L, '../beside/kept'), ('l', F, ''))\n"
           "zip('back', **{'..\\\\beside\\\\x': ''})");
    assert_refused("up", "would land outside");
    assert_refused("absolute", "would land outside");
    assert_refused("through", "lies under a link");
    assert_refused("hard", "would land outside");
    assert_refused("hard_through", "hard link to no earlier file");
    assert_refused("both", "both as a folder and as a file");
    assert_refused("long", "longer name");
    assert_refused("back", "would land outside");
    assert_owned_equal(unpack("over"), "[] l");
    assert_owned_equal(shell_output("test ! -L out/l; ls beside; cat beside/kept"), "kept\nkept");
}

static void test_damage_is_noticed(void **state) {
    (void)state;
    shell("echo hello > a; seq 50000 > b; tar cf whole a b; head -c 1024 whole > at_boundary\n"
          "head -c 9000 whole > in_data; gzip < whole | head -c -4 > gz_cut\n"
          "xz -1 < whole | head -c -4 > xz_cut; : > nothing; gzip < b > no_tar");
    python("import gzip; zip('zip_crc', a='hello'); data = open('zip_crc', 'rb').read()\n"
           "open('zip_cut', 'wb').write(data[:-9]); edit('zip_crc', b'hello', b'jello')\n"
           "open('gz_crc', 'wb').write(gzip.compress(open('whole', 'rb').read(), 0))\n"
           "edit('gz_crc', b'hello', b'jello')");
    static const char *const paths[] = {"at_boundary", "in_data", "gz_cut",  "xz_cut", "gz_crc",
                                        "zip_cut",     "zip_crc", "nothing", "no_tar", "b"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_refused(paths[i], "damaged");
}

static void test_limits_count_holes_and_implied_folders(void **state) {
    (void)state;
    shell("mkdir -p a/b; truncate -s 1M a/b/c; echo x >> a/b/c; truncate -s 8M a/b/c; tar cSf "
          "sparse a/b/c");
    OWNED(drop_fd) int fd = open("sparse", O_RDONLY);
    struct error err;
    assert_ok(package_check(fd, &(struct package_limits){8 << 20, 3}, &err));
    assert_false(package_check(fd, &(struct package_limits){(8 << 20) - 1, 3}, &err));
    assert_int_equal(err.kind, ERROR_TOO_LARGE);
    assert_false(package_check(fd, &(struct package_limits){0, 2}, &err));
    assert_contains(err.message, "more than 2 files and folders");
    assert_owned_equal(unpack("sparse"), "[a] a a/b a/b/c");
    shell("cmp a/b/c out/a/b/c");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_every_compression),
        scratch_test(test_zips_from_other_systems),
        scratch_test(test_what_github_and_streaming_writers_make),
        scratch_test(test_a_tars_names_are_kept_byte_for_byte),
        scratch_test(test_nothing_lands_outside),
        scratch_test(test_damage_is_noticed),
        scratch_test(test_limits_count_holes_and_implied_folders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
