#include "scratch.h"

#include "base/mask.h"

static struct strings secrets_of(const char *first, const char *second) {
    OWNED(drop_json) json_t *json = json_pack("{s:s, s:s}", "A", first, "B", second);
    struct strings secrets = {0};
    mask_secrets(json, &secrets);
    return secrets;
}

static void test_whole_texts(void **state) {
    (void)state;
    const struct {
        const char *first, *second, *text, *masked;
    } cases[] = {
        {"hunter2", "", "a hunter2 b hunter2", "a *** b ***"},
        {"hunter2\n", " ", "[hunter2] ", "[***] "},
        {"abcd", "cdef", "<abcdef>", "<***>"},
        {"abcdef", "cd", "abcdx abcdef", "ab***x ***"},
        {"aab", "", "aaab", "a***"},
        {"line one\nline two", "", "line one\nline two\n", "***\n"},
        {"hunter2", "", "hunter", "hunter"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(strings_clear) struct strings secrets = secrets_of(cases[i].first, cases[i].second);
        assert_owned_equal(mask_text(&secrets, cases[i].text), cases[i].masked);
    }
}

static void test_only_what_could_begin_a_secret_is_held_back(void **state) {
    (void)state;
    OWNED(strings_clear) struct strings secrets = secrets_of("hunter2", "");
    struct mask mask = {.secrets = &secrets};
    struct buffer out = {0};
    mask_add(&mask, "50%\r", 4, &out);
    assert_owned_equal(buffer_take(&out), "50%\r");
    mask_add(&mask, "a hun", 5, &out);
    assert_owned_equal(buffer_take(&out), "a ");
    mask_add(&mask, "gry hunter2", 11, &out);
    assert_owned_equal(buffer_take(&out), "hungry ***");
    mask_finish(&mask, &out);
    assert_owned_equal(buffer_take(&out), "");
}

static void fill(char *text, size_t size, unsigned *seed) {
    for (size_t i = 0; i < size; i++)
        text[i] = "ab"[rand_r(seed) % 2];
    text[size] = '\0';
}

/* The same text with each byte of each occurrence starred, found the slow way. */
static char *star_slowly(const struct strings *secrets, const char *text) {
    char *starred = xstrdup(text);
    for (size_t at = 0; text[at]; at++)
        for (size_t i = 0; i < secrets->count; i++)
            if (strncmp(text + at, secrets->items[i], strlen(secrets->items[i])) == 0)
                memset(starred + at, '*', strlen(secrets->items[i]));
    return starred;
}

static char *fold_stars(char *text) {
    size_t kept = 0;
    for (size_t i = 0; text[i]; i++)
        if (text[i] != '*' || kept == 0 || text[kept - 1] != '*')
            text[kept++] = text[i];
    text[kept] = '\0';
    return text;
}

static void test_however_the_stream_is_cut_exactly_the_secrets_are_hidden(void **state) {
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        char first[8], second[8], text[41];
        fill(first, 2 + rand_r(&seed) % 6, &seed);
        fill(second, 2 + rand_r(&seed) % 6, &seed);
        fill(text, 40, &seed);
        OWNED(strings_clear) struct strings secrets = secrets_of(first, second);
        struct mask mask = {.secrets = &secrets};
        struct buffer out = {0};
        for (size_t at = 0, size; at < 40; at += size) {
            size = (size_t)min_i64(1 + rand_r(&seed) % 6, 40 - (int64_t)at);
            mask_add(&mask, text + at, size, &out);
        }
        mask_finish(&mask, &out);
        OWNED(drop_memory) char *expected = fold_stars(star_slowly(&secrets, text));
        assert_owned_equal(fold_stars(buffer_take(&out)), expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whole_texts),
        cmocka_unit_test(test_only_what_could_begin_a_secret_is_held_back),
        cmocka_unit_test(test_however_the_stream_is_cut_exactly_the_secrets_are_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
