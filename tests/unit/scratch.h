/* A folder of its own for each test, which is also the current folder while the test runs. */
#pragma once

#include "unit.h"

#include <unistd.h>

#include "base/files.h"
#include "base/process.h"

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

/* For a call that fills in a `struct error err`. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s: %s", #call, err.message);                                                \
    } while (0)

static inline int scratch_enter(void **state) {
    const char *parent = getenv("TMPDIR");
    OWNED(drop_memory) char *folder = path_join(parent ? parent : "/tmp", "jobsubmit-test-XXXXXX");
    if (!mkdtemp(folder) || chdir(folder) < 0)
        return -1;
    *state = getcwd(NULL, 0);
    return 0;
}

static inline int scratch_leave(void **state) {
    OWNED(drop_memory) char *folder = *state;
    struct error err;
    return chdir("/") == 0 && tree_remove(folder, &err) ? 0 : -1;
}

/* Runs a shell script, which must succeed, and returns what it printed. */
static inline char *shell_output(const char *script) {
    struct command command = {.argv = (char *[]){"sh", "-ec", (char *)script, NULL}};
    struct buffer out = {0};
    struct error err;
    int status;
    assert_ok(process_capture(&command, true, &out, &status, &err));
    if (status)
        fail_msg("`%s` exited with %d: %s", script, status, buffer_text(&out));
    return buffer_take(&out);
}

static inline void shell(const char *script) {
    free(shell_output(script));
}

/* Compares text that the caller owns, and frees it. */
#define assert_owned_equal(text, expected)                                                         \
    do {                                                                                           \
        OWNED(drop_memory) char *owned_text = (text);                                              \
        assert_non_null(owned_text);                                                               \
        assert_string_equal(owned_text, expected);                                                 \
    } while (0)
