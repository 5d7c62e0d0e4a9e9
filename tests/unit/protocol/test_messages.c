/* The wire format of protocol 1, which workers of the first release speak. */
#include "unit.h"

#include "protocol/assignment.h"
#include "protocol/report.h"

#define SENDER "\"node\":3,\"identity\":\"me\",\"boot_id\":\"boot\",\"clock\":9"

static json_t *parsed(const struct buffer *text) {
    json_t *json = json_loads(text->data, 0, NULL);
    assert_non_null(json);
    return json;
}

static void test_an_assignment_keeps_its_form(void **state) {
    (void)state;
    OWNED(drop_json) json_t *secrets = json_pack("{ss}", "KEY", "s");
    struct assignment sent = {.run = 18,
                              .attempt = 1,
                              .job_id = "id",
                              .owner = "a\"da",
                              .gpus = 1 | UINT64_C(1) << 63,
                              .token = "t",
                              .checkpoint = "c",
                              .spec = "{\"cpus\":0.1}",
                              .secrets = secrets,
                              .index = {true, 0},
                              .params = "{\"LR\":\"1\"}"};
    OWNED(buffer_clear) struct buffer text = {0}, again = {0};
    assignment_encode(&sent, &text);
    assert_string_equal(
        text.data, "{\"run\":18,\"revision\":0,\"job_id\":\"id\",\"attempt\":1,\"rank\":0,"
                   "\"gpus\":[0,63],\"token\":\"t\",\"checkpoint\":\"c\",\"spec\":{\"cpus\":0.1},"
                   "\"owner\":\"a\\\"da\",\"account\":null,\"index\":0,\"params\":{\"LR\":\"1\"},"
                   "\"secrets\":{\"KEY\":\"s\"}}");

    OWNED(drop_json) json_t *json = parsed(&text);
    OWNED(assignment_clear) struct assignment got = {0};
    struct error err;
    assert_true(assignment_decode(json, &got, &err));
    assignment_encode(&got, &again);
    assert_string_equal(again.data, text.data);

    json_object_del(json, "owner");
    assert_false(assignment_decode(json, &(struct assignment){0}, &err));
    assert_contains(err.message, "\"owner\"");
}

static void test_an_update_without_a_limit_says_null(void **state) {
    (void)state;
    OWNED(buffer_clear) struct buffer text = {0};
    run_update_encode(&(struct run_update){.run = 17, .revision = 1, .stop = true}, &text);
    assert_string_equal(
        text.data,
        "{\"run\":17,\"revision\":1,\"stop\":true,\"time_limit\":null,\"barrier\":null}");

    buffer_truncate(&text, 0);
    run_update_encode(&(struct run_update){.time_limit = 1500, .barrier = "{\"step\":2}"}, &text);
    OWNED(drop_json) json_t *json = parsed(&text);
    OWNED(run_update_clear) struct run_update got = {0};
    assert_true(run_update_decode(json, &got, &(struct error){0}));
    assert_int_equal(got.time_limit, 1500);
    assert_string_equal(got.barrier, "{\"step\":2}");
}

static void test_a_report_is_decoded_whole(void **state) {
    (void)state;
    static const char body[] =
        "{" SENDER ",\"reports\":[{\"run\":16},{\"run\":17,\"running\":true,"
        "\"log\":{\"offsets\":[5,6,7],\"size\":6,\"after_gap\":true},"
        "\"usage\":{\"cpu_seconds\":1.5,\"peak_memory\":1024},\"progress\":\"[1, 2]\","
        "\"barrier\":{\"step\":1,\"value\":{\"port\":1}},"
        "\"health\":{\"idle\":true,\"warnings\":[{\"code\":\"new\",\"message\":\"m\","
        "\"hint\":null}]},\"end\":{\"exit_code\":1,\"signal\":null,\"failure\":{\"kind\":\"newer\","
        "\"message\":\"m\",\"hint\":null,\"log_tail\":\"t\"},\"result\":\"18446744073709551615\","
        "\"ago\":0.25}}]}\n\1\0\0\2hi";
    OWNED(report_request_clear) struct report_request request = {0};
    assert_true(report_request_decode(body, sizeof body - 1, &request, &(struct error){0}));
    const struct run_report *report = &request.reports.items[1];
    assert_memory_equal(&report->log->end, &((struct log_offsets){{5, 8, 7}}),
                        sizeof report->log->end);
    assert_memory_equal(report->log->data, "\1\0\0\2hi", 6);
    assert_int_equal(report->usage->cpu_time, 1500);
    assert_int_equal(report->end->ago, 250);

    OWNED(buffer_clear) struct buffer again = {0};
    report_request_encode(&request, &again);
    assert_int_equal(again.size, sizeof body - 1);
    assert_memory_equal(again.data, body, again.size);
}

static void test_a_report_is_made_harmless(void **state) {
    (void)state;
    const char *body = "{" SENDER ",\"reports\":[{\"run\":1,\"progress\":\"[1,\\n2]\",\"end\":"
                       "{\"exit_code\":257,\"signal\":\"a,b\",\"ago\":-4}}]}";
    OWNED(report_request_clear) struct report_request request = {0};
    assert_true(report_request_decode(body, strlen(body), &request, &(struct error){0}));
    const struct run_report *report = request.reports.items;
    assert_string_equal(report->progress, "[1, 2]");
    assert_int_equal(report->end->exit_code.value, 1);
    assert_null(report->end->signal);
    assert_int_equal(report->end->ago, 0);
}

static void test_a_bad_report_is_refused(void **state) {
    (void)state;
    const struct {
        const char *report, *chunks, *message;
    } cases[] = {
        {"\"running\":true", "", "\"run\""},
        {"\"run\":1", "x", "more bytes than"},
        {"\"run\":1,\"log\":{\"size\":1}", "x", "out of range"},
        {"\"run\":1,\"log\":{\"offsets\":[0,0,-1],\"size\":1}", "x", "out of range"},
        {"\"run\":1,\"log\":{\"offsets\":[0,0,0],\"size\":2}", "x", "out of range"},
        {"\"run\":1,\"log\":{\"offsets\":[0,0,0],\"size\":-1}", "x", "out of range"},
        {"\"run\":1,\"log\":{\"offsets\":[0,0,0],\"size\":1}", "x", "whole frames"},
        {"\"run\":1,\"health\":{\"warnings\":[{\"code\":\"c\"}]}", "", "A warning needs"},
        {"\"run\":1,\"health\":{\"warnings\":[{\"code\":\"a,b\",\"message\":\"\"}]}", "",
         "A warning needs"},
        {"\"run\":1,\"progress\":\"{\"", "", "progress must be JSON"},
        {"\"run\":1,\"barrier\":{\"step\":0}", "", "A barrier needs"},
        {"\"run\":1,\"end\":{\"result\":\"nan\"}", "", "result must be JSON"},
        {"\"run\":1,\"end\":{\"failure\":{\"kind\":\"exit\"}}", "", "A failure needs"},
        {"\"run\":1,\"end\":{\"failure\":\"exit\"}", "", "A failure needs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(drop_memory)
        char *body =
            xasprintf("{" SENDER ",\"reports\":[{%s}]}\n%s", cases[i].report, cases[i].chunks);
        struct error err;
        assert_false(report_request_decode(body, strlen(body), &(struct report_request){0}, &err));
        assert_int_equal(err.kind, ERROR_INVALID);
        assert_contains(err.message, cases[i].message);
    }
    struct error err;
    assert_false(report_request_decode("{}", 2, &(struct report_request){0}, &err));
    assert_string_equal(err.message, "identity is required.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_assignment_keeps_its_form),
        cmocka_unit_test(test_an_update_without_a_limit_says_null),
        cmocka_unit_test(test_a_report_is_decoded_whole),
        cmocka_unit_test(test_a_report_is_made_harmless),
        cmocka_unit_test(test_a_bad_report_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
