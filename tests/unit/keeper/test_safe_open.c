#include "scratch.h"

#include <fcntl.h>

#include "keeper/safe_open.h"

static int make_job_folder(void) {
    shell("mkdir -p outside job/src/deep; echo private > outside/key; echo code > job/src/a.py;"
          "touch job/src/deep/a.py; mkfifo job/pipe; ln -s ../outside job/folder_link;"
          "ln -s ../outside/key job/file_link");
    return open("job", O_RDONLY);
}

static void test_only_the_owners_plain_files_inside_are_read(void **state) {
    (void)state;
    OWNED(drop_fd) int root = make_job_folder();
    struct buffer text = {0};
    assert_true(safe_read(root, "./src//a.py", geteuid(), 3, &text, NULL));
    assert_owned_equal(buffer_take(&text), "cod");

    OWNED(drop_memory) char *absolute = path_absolute("outside/key");
    const char *refused[] = {
        "file_link", "folder_link/key", "../outside/key", absolute, "pipe", "src", "missing", ""};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (safe_read(root, refused[i], geteuid(), 100, &text, NULL))
            fail_msg("%s was read", refused[i]);
    assert_false(safe_read(root, "src/a.py", geteuid() + 1, 100, &text, NULL));
    assert_int_equal(safe_open(root, "folder_link", O_DIRECTORY, geteuid()), -1);
}

static void test_a_search_finds_the_least_deep_and_follows_no_link(void **state) {
    (void)state;
    OWNED(drop_fd) int root = make_job_folder();
    assert_owned_equal(safe_find(root, "a.py", geteuid()), "src/a.py");
    assert_null(safe_find(root, "key", geteuid()));
}

static void test_a_sibling_with_a_longer_name_is_not_beneath(void **state) {
    (void)state;
    assert_string_equal(relative_path("/cache/ada", "/cache/ada/env"), "env");
    assert_string_equal(relative_path("/cache/ada", "/cache/ada"), "");
    assert_null(relative_path("/cache/ada", "/cache/adam/env"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_only_the_owners_plain_files_inside_are_read),
        scratch_test(test_a_search_finds_the_least_deep_and_follows_no_link),
        cmocka_unit_test(test_a_sibling_with_a_longer_name_is_not_beneath),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
