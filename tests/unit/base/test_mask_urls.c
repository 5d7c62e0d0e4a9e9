#include "scratch.h"

#include "base/mask_urls.h"

static void test_credentials_are_hidden(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"at https://ada:p%40ss@host/simple.", "at https://ada:***@host/simple."},
        {"https://ada:p@ss@host/a@b", "https://ada:***@host/a@b"},
        {"git+HTTPS://token@host/r.git@main", "git+HTTPS://***@host/r.git@main"},
        {"https://token:x-oauth-basic@host", "https://***@host"},
        {"https://token:@host", "https://***@host"},
        {"redis://:pw@host:6379", "redis://:***@host:6379"},
        {"s3://key:se/cr+et@bucket/a", "s3://key:***@bucket/a"},
        {"curl https://ada:\"p#w\"@host", "curl https://ada:***@host"},
        {"https://ada:${A}b@host", "https://ada:***@host"},
        {"a://b:c@d,e://f:g@h\ni://j:k@l", "a://b:***@d,e://f:***@h\ni://j:***@l"},
        {"https://host/t/ab-12/channel x", "https://host/t/***/channel x"},
        {"postgresql://h/db?sslpassword=a&password=b",
         "postgresql://h/db?sslpassword=***&password=***"},
        {"https://ada:4+a/b@host/x", "https://ada:***@host/x"},
        {"postgresql://h/db?password=pw&x=1", "postgresql://h/db?password=***&x=1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_owned_equal(mask_urls(cases[i][0]), cases[i][1]);
        assert_false(has_masked_url(cases[i][0]));
        assert_true(has_masked_url(cases[i][1]));
    }
}

static void test_all_else_stays(void **state) {
    (void)state;
    static const char *const cases[] = {
        "",
        "git+ssh://git@host/r and ada@host",
        "abfss://container@account/a",
        "http://host a@b ://",
        "http://host:",
        "git+https://host:8443/r.git@main",
        "git+https://[::1]/r.git@main",
        "http://host:$PORT/a@b",
        "https://host?mail=a@b",
        "https://host/t/data.zip",
        "https://ada:${TOKEN}@host https://${TOKEN}@host",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_owned_equal(mask_urls(cases[i]), cases[i]);
}

static void test_json_keeps_its_form(void **state) {
    (void)state;
    struct buffer json = {0};
    buffer_add_text(&json, "\"a://b:c@d\"");
    size_t start = json.size;
    buffer_add_text(&json, ",[1.10, \"\\\\\", \"a://h:x\", \"y@z\", \"\\n a://b:\\\"\\u00e9@d\"]");
    mask_urls_in_json(&json, start);
    assert_owned_equal(buffer_take(&json),
                       "\"a://b:c@d\",[1.10, \"\\\\\", \"a://h:x\", \"y@z\", \"\\n a://b:***@d\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_credentials_are_hidden),
        cmocka_unit_test(test_all_else_stays),
        cmocka_unit_test(test_json_keeps_its_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
