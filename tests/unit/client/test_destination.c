/* Where a webhook may go. These are pure functions: nothing is dialled or looked up. */
#include "unit.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include "client/destination.h"

static bool is_public(const char *text) {
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, text, &v4.sin_addr) == 1)
        return address_is_public((struct sockaddr *)&v4);
    assert_int_equal(inet_pton(AF_INET6, text, &v6.sin6_addr), 1);
    return address_is_public((struct sockaddr *)&v6);
}

static void expect_all(const char *addresses, bool wanted) {
    OWNED(strings_clear) struct strings list = {0};
    strings_split(&list, addresses, ' ');
    for (size_t i = 0; i < list.count; i++)
        if (is_public(list.items[i]) != wanted)
            fail_msg("%s is taken for %s", list.items[i], wanted ? "private" : "public");
}

static void test_special_blocks_from_end_to_end(void **state) {
    (void)state;
    expect_all("0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 "
               "127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.1 "
               "192.0.2.1 192.88.99.1 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255 "
               "198.51.100.1 203.0.113.1 224.0.0.0 240.0.0.1 255.255.255.255 168.63.129.16 "
               ":: ::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1 100::1 2001:db8::1 3fff::1",
               false);
    assert_false(address_is_public((struct sockaddr *)&(struct sockaddr_un){AF_UNIX, ""}));
}

static void test_their_neighbours_are_public(void **state) {
    (void)state;
    expect_all(
        "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 "
        "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 "
        "198.17.255.255 198.20.0.0 223.255.255.255 2001:200::1 2003::1 2a00::1",
        true);
}

static void test_a_wrapped_address_is_judged_by_where_it_leads(void **state) {
    (void)state;
    expect_all("::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 "
               "2002:7f00:1:: 2001::1",
               false);
    expect_all("::ffff:11.0.0.1 64:ff9b::11.0.0.1", true);
}

static void test_urls(void **state) {
    (void)state;
    static const struct {
        const char *url, *origin, *refusal;
        bool allowed;
    } cases[] = {
        {"https://app.example/hook?a=b", "app.example:443", NULL, false},
        {"http://APP.internal:8000", "APP.internal:8000", NULL, true},
        {"http://app.internal.example/", "app.internal.example:80", NULL, false},
        {"http://10.0.0.5/", "10.0.0.5:80", NULL, true},
        {"http://[fd00::5]:81/", "[fd00::5]:81", NULL, true},
        {"http://10.0.0.6/", NULL, "--webhook-allow 10.0.0.6", false},
        {"http://LocalHost/", NULL, "only to public", false},
        {"http://127.1/", NULL, "--webhook-allow 127.0.0.1", false},
        {"http://2130706433/", NULL, "--webhook-allow 127.0.0.1", false},
        {"http://0x7f.0.0.1/", NULL, "--webhook-allow 127.0.0.1", false},
        {"http://[::ffff:7f00:1]/", NULL, "only to public", false},
        {"http://app.internal@10.0.0.6/", NULL, "has a login", false},
        {"https://app.example/a b", NULL, "malformed", false},
        {"https://app.example/\r\nHost: other", NULL, "malformed", false},
        {"https://app.example:99999/", NULL, "malformed", false},
    };
    OWNED(strings_clear) struct strings allowed = {0};
    strings_split(&allowed, "app.internal 10.0.0.5 fd00::5 [fd00::6]", ' ');
    struct error err;
    assert_true(destination_check_allowed(&allowed, &err));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(destination_clear) struct destination destination = {0};
        if (destination_parse(cases[i].url, &allowed, &destination, &err) != !cases[i].refusal)
            fail_msg("%s is judged wrongly", cases[i].url);
        if (cases[i].refusal)
            assert_contains(err.message, cases[i].refusal);
        else
            assert_string_equal(destination.origin, cases[i].origin);
        assert_int_equal(destination.allowed, cases[i].allowed);
    }
}

static void test_an_allowed_host_that_could_never_match(void **state) {
    (void)state;
    const char *hosts[] = {"app:8000", "http://app", "10.0.0.0/8", "*.internal", "a,b", "[::1]:80",
                           ""};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        OWNED(strings_clear) struct strings allowed = {0};
        strings_add(&allowed, hosts[i]);
        struct error err;
        assert_false(destination_check_allowed(&allowed, &err));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_special_blocks_from_end_to_end),
        cmocka_unit_test(test_their_neighbours_are_public),
        cmocka_unit_test(test_a_wrapped_address_is_judged_by_where_it_leads),
        cmocka_unit_test(test_urls),
        cmocka_unit_test(test_an_allowed_host_that_could_never_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
