/* Files, processes and the log. */
#include "scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"

static void test_files(void **state) {
    (void)state;
    struct error err;
    OWNED(buffer_clear) struct buffer content = {0};
    assert_ok(folder_make("a/b/", 0700, &err) &&
              file_replace("a/b/c", "old", 3, 0644, false, &err));
    assert_ok(file_replace("a/b/c", "newer", 5, 0600, true, &err));
    assert_owned_equal(shell_output("ls -A a/b; stat -c %a a/b/c; cat a/b/c"), "c\n600\nnewer");
    assert_false(file_read("a/b/c", 4, &content, &err));
    assert_int_equal(err.kind, ERROR_TOO_LARGE);
    assert_false(file_read("missing", 4, &content, &err));
    assert_int_equal(err.kind, ERROR_NOT_FOUND);
    assert_false(folder_make("a/b/c", 0700, &err));
    assert_string_equal(err.message, "Cannot make the folder a/b/c: Not a directory.");
    assert_owned_equal(path_parent("/a//b/"), "/a");
    assert_owned_equal(path_parent("a"), ".");
    assert_owned_equal(path_absolute("/a/./b//"), "/a/b");
}

/* Runs `body` in a child process; its result is the exit code. */
static int in_child(int (*body)(void)) {
    pid_t pid = fork();
    if (pid == 0) {
        alarm(60);
        _exit(body());
    }
    return process_wait(pid);
}

static int remove_a_deep_locked_tree(void) {
    if (geteuid() == 0 && setuid(65534) < 0) /* Modes mean nothing to root. */
        return 1;
    int top = open(".", O_PATH);
    for (int depth = 0; depth < 2500; depth++)
        if (mkdir("d", 0700) < 0 || chdir("d") < 0 || (depth && chmod("..", 0) < 0))
            return 2;
    struct error err;
    return fchdir(top) == 0 && tree_remove("d", &err) && !file_exists("d") ? 0 : 3;
}

static void test_removing_a_tree(void **state) {
    (void)state;
    shell("chmod 777 .; mkdir -p kept tree/sub; touch kept/file; ln -s ../../kept tree/sub/link; "
          "ln -s kept link");
    struct error err;
    assert_ok(tree_remove("tree", &err) && tree_remove("link/", &err) &&
              tree_remove("missing", &err));
    assert_int_equal(in_child(remove_a_deep_locked_tree), 0);
    assert_owned_equal(shell_output("find ."), ".\n./kept\n./kept/file\n");
}

static void test_a_child_starts_clean(void **state) {
    (void)state;
    signal(SIGPIPE, SIG_IGN);
    struct command command = {
        .argv = (char *[]){"sh", "-c", "cat; pwd; echo $A >&2; kill -PIPE $$", NULL},
        .envp = (char *[]){"A=b", NULL},
        .folder = "/"};
    OWNED(buffer_clear) struct buffer out = {0};
    struct error err;
    int status;
    assert_ok(process_capture(&command, true, &out, &status, &err));
    signal(SIGPIPE, SIG_DFL);
    assert_string_equal(out.data, "/\nb\n");
    assert_string_equal(signal_name(status - 128), "SIGPIPE");
    assert_int_equal(signal_number("segv"), SIGSEGV);
}

static void test_a_child_that_cannot_run_or_does_not_end(void **state) {
    (void)state;
    struct error err;
    int status;
    assert_false(
        process_run(&(struct command){.argv = (char *[]){"/dev/null", NULL}}, &status, &err));
    assert_string_equal(err.message, "Cannot run /dev/null: Permission denied.");
    struct command command = {.argv = (char *[]){"sleep", "100", NULL}, .timeout = 50};
    assert_false(process_run(&command, &status, &err));
    assert_string_equal(err.message, "sleep did not finish within 50ms.");
    command.folder = "/missing";
    assert_false(process_run(&command, &status, &err));
    assert_contains(err.message, "in /missing");
}

static void test_capture_ends_with_the_child_though_its_orphan_holds_the_pipe(void **state) {
    (void)state;
    OWNED(drop_memory) char *output = shell_output("seq 100000; sleep 100 & echo $!");
    int64_t orphan = 0;
    assert_true(text_to_integer(strstr(text_trim(output), "\n100000\n") + 8, &orphan));
    assert_int_equal(kill((pid_t)orphan, SIGKILL), 0);
}

static void test_withheld_variables_stay_so_though_no_other_is_left(void **state) {
    (void)state;
    OWNED(strings_clear) struct strings none = environment_without((const char *[]){"", NULL});
    struct command command = {.argv = (char *[]){"env", NULL}, .envp = none.items};
    OWNED(buffer_clear) struct buffer output = {0};
    struct error err;
    int status;
    assert_true(process_capture(&command, false, &output, &status, &err));
    assert_int_equal(status, 0);
    assert_string_equal(buffer_text(&output), "");
}

static int log_to_a_stalled_then_closed_pipe(void) {
    int ends[2];
    if (pipe(ends) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
        return 1;
    for (int i = 0; i < 5000; i++)
        log_info("one\nline \x1b[31m %d", i);
    static char text[1 << 20];
    if (read(ends[0], text, sizeof text - 1) < 0 || !strstr(text, "info: one\\nline \\x1b[31m 0\n"))
        return 2;
    log_warning("again");
    if (read(ends[0], text, sizeof text - 1) < 0 || !strstr(text, "log lines were dropped"))
        return 3;
    close(ends[0]);
    log_error("nobody reads this");
    return 0;
}

static void test_the_log_never_holds_up_or_ends_the_program(void **state) {
    (void)state;
    assert_int_equal(in_child(log_to_a_stalled_then_closed_pipe), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_files),
        scratch_test(test_removing_a_tree),
        cmocka_unit_test(test_a_child_starts_clean),
        cmocka_unit_test(test_a_child_that_cannot_run_or_does_not_end),
        cmocka_unit_test(test_capture_ends_with_the_child_though_its_orphan_holds_the_pipe),
        cmocka_unit_test(test_withheld_variables_stay_so_though_no_other_is_left),
        cmocka_unit_test(test_the_log_never_holds_up_or_ends_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
