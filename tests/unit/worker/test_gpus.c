#include "scratch.h"

#include "worker/gpu/gpus.h"

/* Three whole GPUs, and GPU 3 in two slices. */
static struct inventory node_with_gpus(void) {
    const char *uuids[] = {"GPU-aa1", "GPU-aa2", "GPU-bb", "MIG-x", "MIG-y"};
    struct inventory inventory = {0};
    for (int i = 0; i < (int)COUNT_OF(uuids); i++)
        *APPEND(inventory.gpus, inventory.gpu_count) =
            (struct gpu){.index = i < 3 ? i : 3, .uuid = xstrdup(uuids[i]), .mig = i >= 3};
    return inventory;
}

static void test_a_mask_chooses_what_is_offered(void **state) {
    (void)state;
    const char *cases[][2] = {
        {NULL, "0,1,2,MIG-x,MIG-y"}, {"", ""}, {"-1", ""}, {"2, 0,", "0,2"}, {"3", "MIG-x,MIG-y"},
        {"GPU-b,MIG-y", "2,MIG-y"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(inventory_clear) struct inventory inventory = node_with_gpus();
        struct error err;
        assert_ok(gpus_apply_mask(cases[i][0], &inventory, &err));
        assert_owned_equal(gpus_mask_of(&inventory, UINT64_MAX), cases[i][1]);
    }
}

static void test_a_mask_that_cuda_would_misread_is_refused(void **state) {
    (void)state;
    const char *cases[][2] = {{"0,1,0", "twice"},   {"2,GPU-bb", "twice"}, {"4", "0 to 3"},
                              {"0,,1", "none of"},  {"0,-1", "none of"},   {"all", "none of"},
                              {"GPU-aa", "several"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OWNED(inventory_clear) struct inventory inventory = node_with_gpus();
        struct error err;
        assert_false(gpus_apply_mask(cases[i][0], &inventory, &err));
        assert_contains(err.message, cases[i][0]);
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_mask_chooses_what_is_offered),
        cmocka_unit_test(test_a_mask_that_cuda_would_misread_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
