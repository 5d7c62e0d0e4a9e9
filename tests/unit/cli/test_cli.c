/* The parts of the CLI that need no server: .env files, exit statuses, and the command table. */
#include "unit.h"

#include <locale.h>

#include "base/text.h"
#include "cli/env_file.h"
#include "cli/terminal.h"
#include "cli/watch.h"

static void test_env_file_values(void **state) {
    (void)state;
    setenv("A", "mine", 1);
    const char *const cases[][2] = {
        {"A=1", "1"},
        {"# note\n\n  export A = 007  \n", "007"},
        {"A=", ""},
        {"A= # nothing", ""},
        {"A=#fff", "#fff"},
        {"A=a#b c # note", "a#b c"},
        {"A=x=y$$z", "x=y$$z"},
        {"A=it's", "it's"},
        {"A=C:\\new", "C:\\new"},
        {"A=' a # \\n ' # note", " a # \\n "},
        {"A=\"a\\n\\\"b\\\" \\d\"", "a\n\"b\" \\d"},
        {"A=\"two\nlines\"\nB=1", "two\nlines"},
        {"A\u00a0=\u00a0caf\u00e9\u00a0", "caf\u00e9"},
        {"A=1\nA=2", "2"},
        {"A", "mine"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(drop_json) json_t *variables = json_object();
        struct error err;
        if (!env_file_parse(cases[i][0], variables, &err))
            fail_msg("%s: %s", cases[i][0], err.message);
        assert_string_equal(json_get_text(variables, "A"), cases[i][1]);
    }
}

static void test_env_file_errors_name_the_line_and_no_value(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"A=1\nB: hunter2", "line 2: write NAME=VALUE"},
        {"A='x\ny'\n1B=hunter2", "line 3: write NAME=VALUE"},
        {"A=\"hunter2\nB=1", "line 1: the quote"},
        {"A=\"hunter2\\", "line 1: the quote"},
        {"A='a'hunter2", "after its closing quote"},
        {"\nhunter2", "line 2: a name alone"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(drop_json) json_t *variables = json_object();
        struct error err;
        assert_false(env_file_parse(cases[i][0], variables, &err));
        assert_contains(err.message, cases[i][1]);
        assert_null(strstr(err.message, "hunter2"));
    }
}

static void test_exit_statuses(void **state) {
    (void)state;
    const struct {
        const char *state, *kind, *signal;
        int code, wanted;
    } cases[] = {
        {"succeeded", NULL, NULL, 0, 0},
        {"failed", "exit", NULL, 100, 100},
        {"failed", "signal", "SIGSEGV", 0, 139},
        {"failed", "out_of_memory", "SIGKILL", 0, 137},
        {"failed", "time_limit", "SIGTERM", 0, 124},
        {"failed", "queue_timeout", NULL, 0, 124},
        {"failed", "setup", NULL, 1, 125},
        {"failed", "a kind yet to come", NULL, 0, 125},
        {"cancelled", NULL, NULL, 0, 125},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(drop_json)
        json_t *job =
            json_pack("{s:s, s:{s:s?}, s:s?, s:i}", "state", cases[i].state, "failure", "kind",
                      cases[i].kind, "signal", cases[i].signal, "exit_code", cases[i].code);
        assert_int_equal(exit_status_of(job), cases[i].wanted);
    }
}

static void test_widths_count_columns(void **state) {
    (void)state;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    assert_int_equal(text_width("模型e\u0301"), 5);
    OWNED(drop_memory) char *cut = text_shorten("模型模型", 6);
    assert_string_equal(cut, "模...");
}

static void test_no_two_flags_of_a_command_clash(void **state) {
    (void)state;
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        assert_true(command->summary && command->examples && !command->run != !command->run_on_job);
        assert_null(command->tables[COUNT_OF(command->tables) - 1]);
        OWNED(strings_clear) struct strings taken = {0};
        for (const struct flag *const *table = command->tables; *table; table++) {
            for (const struct flag *flag = *table; flag->name; flag++) {
                strings_addf(&taken, "--%s", flag->name);
                if (flag->letter)
                    strings_addf(&taken, "-%c", flag->letter);
                if (flag->type != FLAG_CONFIG && !flag_named(command->forwarded, flag->name))
                    strings_addf(&taken, "the target at %zu", flag->offset);
            }
        }
        strings_sort(&taken);
        for (size_t i = 1; i < taken.count; i++)
            if (text_equal(taken.items[i - 1], taken.items[i]))
                fail_msg("%s has %s twice", command->name, taken.items[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_env_file_values),
        cmocka_unit_test(test_env_file_errors_name_the_line_and_no_value),
        cmocka_unit_test(test_exit_statuses),
        cmocka_unit_test(test_widths_count_columns),
        cmocka_unit_test(test_no_two_flags_of_a_command_clash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
