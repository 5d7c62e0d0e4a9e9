#include "scratch.h"

#include "runtime_env/pip/pip_settings.h"

static struct strings words_from(const char *array) {
    OWNED(drop_json) json_t *parsed = json_loads(array, 0, NULL);
    assert_non_null(parsed);
    struct strings words = {0};
    json_array_strings(parsed, &words);
    return words;
}

static json_t *settings_from(const char *variables, const char *options) {
    OWNED(drop_json) json_t *parsed_variables = json_loads(variables, 0, NULL);
    OWNED(strings_clear) struct strings words = words_from(options);
    assert_non_null(parsed_variables);
    return pip_settings_read(parsed_variables, &words, ".", false);
}

static void test_precedence_is_pips(void **state) {
    (void)state;
    shell("printf '[install]\\ntimeout: 7\\n[global]\\n; note\\ntimeout = 5\\nindex_url = "
          "http://file\\n"
          "extra-index-url =\\n  http://a\\n  http://b\\npre = yes\\n[list]\\nretries = 1\\n' > "
          "pip.conf");
    OWNED(drop_json)
    json_t *settings =
        settings_from("{\"PIP_CONFIG_FILE\": \"pip.conf\", \"PIP_PRE\": \"off\","
                      " \"PIP_INDEX_URL\": \"http://variable\", \"PIP_VERSION\": \"1\"}",
                      "[\"--extra-index-url http://c\"]");
    assert_owned_equal(json_dumps(settings, JSON_SORT_KEYS | JSON_COMPACT),
                       "{\"extra-index-url\":[\"http://a\",\"http://b\",\"http://c\"],"
                       "\"index-url\":[\"http://variable\"],\"timeout\":[\"7\"]}");

    OWNED(drop_json) json_t *from_file = settings_from("{}", "[\"-ihttp://requirements\"]");
    pip_settings_apply_file(settings, from_file);
    assert_string_equal(pip_setting(settings, "index-url"), "http://requirements");
    assert_null(pip_setting(settings, "extra-index-url"));
}

static void test_urls_stay_off_both_command_lines(void **state) {
    (void)state;
    const char *given = "[\"-i\", \"http://u:pw@h\", \"--no-deps\", \"--only-binary\", \":all:\","
                        " \"--find-links=/missing\", \"-f\", \"/tmp\", \"--timeout=2.5\"]";
    OWNED(strings_clear) struct strings options = words_from(given);
    OWNED(drop_json) json_t *settings = settings_from("{}", given);
    OWNED(drop_json) json_t *variables = json_object();
    OWNED(strings_clear) struct strings for_pip = {0};
    OWNED(strings_clear) struct strings for_uv = {0};
    pip_settings_for_pip(settings, &options, ".", &for_pip, variables);
    pip_settings_for_uv(settings, UV_TO_INSTALL, ".", &for_uv, variables);
    assert_owned_equal(strings_join(&for_pip, " "), "--no-deps --only-binary :all: --timeout=2.5");
    assert_owned_equal(strings_join(&for_uv, " "), "--no-deps --only-binary=:all:");
    assert_string_equal(json_get_text(variables, "PIP_INDEX_URL"), "http://u:pw@h");
    assert_string_equal(json_get_text(variables, "UV_DEFAULT_INDEX"), "http://u:pw@h");
    assert_string_equal(json_get_text(variables, "UV_FIND_LINKS"), "file:///tmp");
    assert_string_equal(json_get_text(variables, "UV_HTTP_TIMEOUT"), "2");
    assert_null(pip_settings_beyond_uv(settings));
}

static void test_what_uv_lacks_is_named(void **state) {
    (void)state;
    OWNED(drop_json) json_t *known = settings_from("{\"PIP_PREFER_BINARY\": \"1\"}", "[]");
    OWNED(drop_json) json_t *unknown = settings_from("{}", "[\"--upgrade-strategy\", \"eager\"]");
    assert_string_equal(pip_settings_beyond_uv(known), "prefer-binary");
    assert_string_equal(pip_settings_beyond_uv(unknown), "upgrade-strategy");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_precedence_is_pips),
        scratch_test(test_urls_stay_off_both_command_lines),
        scratch_test(test_what_uv_lacks_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
