/* JSON, YAML and flags. */
#include "scratch.h"

#include "base/flags.h"
#include "base/json.h"
#include "base/units.h"

typedef bool parser(const char *, size_t, json_t **, struct error *);

/* The document as compact JSON, or the error. */
static char *reparse(parser *parse, const char *text) {
    OWNED(drop_json) json_t *json = NULL;
    struct error err;
    return parse(text, strlen(text), &json, &err) ? json_to_text(json) : xstrdup(err.message);
}

static void assert_refuses(parser *parse, const char *text, const char *reason) {
    OWNED(drop_memory) char *message = reparse(parse, text);
    assert_contains(message, reason);
}

static void test_json(void **state) {
    (void)state;
    static const char text[] =
        "{\"z\":[0.1,2.0,1766637688.123456,-3],\"a\":\"\\\"\\n\\u0001é\",\"n\":null}";
    assert_owned_equal(reparse(json_parse, text), text);
    assert_owned_equal(reparse(json_parse, "\xef\xbb\xbf[\"caf\xe9\"]\r\n"), "[\"café\"]");
    const char *extremes = "[0,-7,9223372036854775807,-9223372036854775808]";
    assert_owned_equal(reparse(json_parse, extremes), extremes);
    assert_refuses(json_parse, "{\"a\": 1,\r\n \"a\": 2}", "line 2");
    assert_refuses(json_parse, "\"\\u0000\"", "may not contain");
    assert_refuses(json_parse, "", "not valid JSON");
    OWNED(drop_json) json_t *amounts = json_pack("{s:o}", "a", json_thousandths(1001));
    assert_int_equal(json_get_thousandths(amounts, "a"), 1001);
}

static void test_verbatim_values(void **state) {
    (void)state;
    static const char *const keys[] = {"exact", NULL};
    const char *const cases[][2] = {
        {"{\"exact\" : [1e999, 1.50, {\"exact\": -0}, 2.50], \"other\": 1.50}",
         "{\"exact\":[1e999,1.50,{\"exact\":-0},2.50],\"other\":1.5}"},
        {"[{\"exact\":1.50},1.50,\"exact\",1.50]", "[{\"exact\":1.50},1.5,\"exact\",1.5]"},
        {"[\"\\u0000\\\"\",\"\\ud800\",\"\\u00e9\"]", "[\"\\u0000\\\"\",\"\\ud800\",\"é\"]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(drop_json) json_t *json = json_load_verbatim(cases[i][0], keys);
        assert_owned_equal(json_to_text(json), cases[i][1]);
    }
    assert_null(json_load_verbatim("<html>", keys));
    assert_null(json_load_verbatim("{\"exact\": [\"\\", keys));
    OWNED(drop_json) json_t *lookalike = json_stringn("\0[]", 3);
    assert_null(json_verbatim_text(lookalike));
}

static void test_depth_is_limited(void **state) {
    (void)state;
    for (size_t depth = 64; depth < 5000; depth = depth == 64 ? 65 : depth * 60) {
        OWNED(drop_memory) char *text = xcalloc(2 * depth + 1, 1);
        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        assert_refuses(json_parse, text, depth == 64 ? "[[]]" : "more than 64 levels");
        assert_refuses(yaml_parse, text, depth == 64 ? "[[]]" : "more than 64 levels");
    }
}

static void test_yaml_keeps_text_as_typed(void **state) {
    (void)state;
    assert_owned_equal(reparse(yaml_parse, "a: [3.10, 007, no, 1E-5, ~, 'null']\r\nb:\n---\n"),
                       "{\"a\":[\"3.10\",\"007\",\"no\",\"1E-5\",null,\"null\"],\"b\":null}");
    assert_owned_equal(reparse(yaml_parse, "a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}"),
                       "{\"a\":{\"p\":\"1\",\"q\":\"2\"},\"b\":{\"q\":\"3\",\"p\":\"1\"}}");
    assert_owned_equal(reparse(yaml_parse, "[\"\\ud83d\\ude00\", 1]"), "[\"😀\",\"1\"]");
    assert_owned_equal(reparse(yaml_parse, "# caf\xe9\n"), "null");
}

static void test_bad_yaml_names_the_line_and_cause(void **state) {
    (void)state;
    assert_refuses(yaml_parse, "a: 1\na: 2", "line 2, column 1): duplicate key \"a\"");
    assert_refuses(yaml_parse, "a:\n\tb: 1", "line 2, column 1): a tab");
    assert_refuses(yaml_parse, "a: 1\nb: \x01", "line 2");
    assert_refuses(yaml_parse, "a: 1\n---\nb: 2", "second document");
    assert_refuses(yaml_parse, "&a [*a]", "no earlier anchor");
    assert_refuses(yaml_parse, "a: \"\\0\"", "may not contain");
    OWNED(buffer_clear) struct buffer doubling = {0};
    buffer_add_text(&doubling, "- &0 x\n");
    for (int i = 0; i < 40; i++)
        buffer_printf(&doubling, "- &%d [*%d, *%d]\n", i + 1, i, i);
    assert_refuses(yaml_parse, doubling.data, "expand to too much");
}

struct options {
    bool follow;
    const char *name;
    struct strings labels;
    int64_t priority, warn_after;
};

static const struct flag flags[] = {
    {"follow", 'f', FLAG_SWITCH, offsetof(struct options, follow), NULL, "Follow."},
    {"name", 'n', FLAG_TEXT, offsetof(struct options, name), "NAME", "A name."},
    {"label", 0, FLAG_LIST, offsetof(struct options, labels), "K=V", "A label."},
    {"priority", 0, FLAG_INTEGER, offsetof(struct options, priority), "N", "A priority."},
    {"warn-after", 0, FLAG_DURATION, offsetof(struct options, warn_after), "TIME", "A time."},
    {"config", 0, FLAG_CONFIG, 0, "FILE", "A file."},
    {0},
};

/* The options, words and command that a line gives, or the error. */
static char *parse_line(const char *line) {
    struct usage usage = {.name = "test", .tables = (const struct flag *[]){flags, NULL}};
    OWNED(strings_clear) struct strings argv = {0};
    OWNED(arguments_clear) struct arguments rest = {0};
    strings_split(&argv, line, ' ');
    struct options options = {.name = "unnamed"};
    struct error err;
    bool ok = flags_parse(&usage, (int)argv.count, argv.items, &options, &rest, &err);
    OWNED(drop_memory) char *labels = strings_join(&options.labels, ",");
    strings_clear(&options.labels);
    return ok ? xasprintf("%d %s [%s] %d %s %zu+%zu", options.follow, options.name, labels,
                          (int)options.priority, format_duration(options.warn_after).text,
                          rest.words.count, rest.command.count)
              : xstrdup(err.message);
}

static void test_flags(void **state) {
    (void)state;
    assert_owned_equal(parse_line("test job -fnx --label=a=1 --label b --priority -5 -- ls --help"),
                       "1 x [a=1,b] -5 0s 1+2");
    assert_owned_equal(parse_line("test --folow"), "Unknown flag --folow; did you mean --follow?");
    assert_owned_equal(parse_line("test -name x"), "Unknown flag -name; did you mean --name?");
    assert_owned_equal(parse_line("test --name -- ls"), "--name needs a value: --name NAME.");
    assert_owned_equal(parse_line("test --priority 1.5"),
                       "--priority: \"1.5\" is not a whole number.");
}

static void test_flags_win_over_the_config_file(void **state) {
    (void)state;
    shell("printf 'follow: yes\\nname: 007\\nlabel: {a: 1}\\nwarn_after: 1m\\n' > good; echo 'nme: "
          "x' > bad");
    assert_owned_equal(parse_line("test --config good"), "1 007 [a=1] 0 1m 0+0");
    assert_owned_equal(parse_line("test --label b --config good --warn-after none --follow=false"),
                       "0 007 [b] 0 0s 0+0");
    assert_owned_equal(parse_line("test --config bad"),
                       "bad: Unknown setting nme; did you mean name?");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_json),
        cmocka_unit_test(test_verbatim_values),
        cmocka_unit_test(test_depth_is_limited),
        cmocka_unit_test(test_yaml_keeps_text_as_typed),
        cmocka_unit_test(test_bad_yaml_names_the_line_and_cause),
        cmocka_unit_test(test_flags),
        scratch_test(test_flags_win_over_the_config_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
