/* Plain folders stand in for /proc and /sys/fs/cgroup. */
#include "scratch.h"

#include <sys/xattr.h>

#include "base/units.h"
#include "worker/node/machine.h"

#define IN_CGROUPS(membership)                                                                     \
    "rm -rf proc sys; mkdir -p proc/self sys/fs/cgroup; printf '" membership                       \
    "' > proc/self/cgroup; cd sys/fs/cgroup; "
#define VERSION_2 IN_CGROUPS("0::/a/b\\n") "mkdir -p a/b; "
#define VERSION_1                                                                                  \
    IN_CGROUPS("4:memory:/a\\n3:cpuset:/\\n2:cpu,cpuacct:/a\\n0::/\\n")                            \
    "mkdir -p cpu/a memory/a; echo 100000 | tee cpu/cpu.cfs_period_us cpu/a/cpu.cfs_period_us; "

static void test_cpus_are_the_least_of_affinity_and_every_quota(void **state) {
    (void)state;
    int64_t all = machine_cpus("nowhere").amount;
    const struct {
        const char *files;
        int64_t cpus;
        const char *source;
    } cases[] = {
        {VERSION_2 "echo max 100000 > a/b/cpu.max", all, "affinity"},
        {VERSION_2 "echo 50000 100000 > a/b/cpu.max", 500, "a/b/cpu.max"},
        {VERSION_2 "echo 50000 100000 > a/b/cpu.max; echo 1 4 > a/cpu.max", 250, "a/cpu.max"},
        {VERSION_2 "echo 999900000 100000 > a/cpu.max", all, "affinity"},
        {VERSION_2 "echo 1 1000000 > a/cpu.max", 1, "a/cpu.max"},
        {VERSION_2 "echo 5000 0 > a/cpu.max", all, "affinity"},
        {IN_CGROUPS("0::/\\n") "echo 75000 100000 > cpu.max", 750, "cgroup/cpu.max"},
        {VERSION_1 "echo -1 > cpu/a/cpu.cfs_quota_us", all, "affinity"},
        {VERSION_1 "echo 50000 > cpu/a/cpu.cfs_quota_us", 500, "cpu/a/cpu.cfs_quota_us"},
        /* A container sees its own cgroup at the top, under the host's name for it. */
        {VERSION_1 "rm -r cpu/a; echo 20000 > cpu/cpu.cfs_quota_us", 200, "cpu/cpu.cfs_quota_us"},
    };
    assert_true(all >= WHOLE);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shell(cases[i].files);
        struct capacity cpus = machine_cpus(".");
        assert_int_equal(cpus.amount, cases[i].cpus);
        assert_contains(cpus.source, cases[i].source);
    }
}

static void test_memory_likewise(void **state) {
    (void)state;
    shell(VERSION_2 "echo max > a/b/memory.max; echo 104857600 > a/memory.max");
    assert_int_equal(machine_memory(".").amount, 100 * MIB);
    shell(VERSION_1 "echo 9223372036854771712 > memory/a/memory.limit_in_bytes");
    assert_string_equal(machine_memory(".").source, "the machine");
    shell("echo 52428800 > sys/fs/cgroup/memory/memory.limit_in_bytes");
    assert_int_equal(machine_memory(".").amount, 50 * MIB);
}

static void test_a_delegated_cgroup_is_claimed_from_a_leaf(void **state) {
    (void)state;
    shell(VERSION_2 "echo cpu memory pids > a/b/cgroup.controllers");
    if (geteuid() == 0) {
        assert_null(machine_claim_cgroup("."));
        if (setxattr("sys/fs/cgroup/a/b", "user.delegate", "1", 1, 0) != 0)
            skip();
    }
    assert_owned_equal(machine_claim_cgroup("."), "./sys/fs/cgroup/a/b");
    assert_owned_equal(
        shell_output("cd sys/fs/cgroup/a/b; cat worker/cgroup.procs cgroup.subtree_control"),
        "0+cpu +memory");

    shell("echo 0::/a/b/worker > proc/self/cgroup");
    assert_owned_equal(machine_claim_cgroup("."), "./sys/fs/cgroup/a/b");
    shell("echo cpu pids > sys/fs/cgroup/a/b/cgroup.controllers");
    assert_null(machine_claim_cgroup("."));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_cpus_are_the_least_of_affinity_and_every_quota),
        scratch_test(test_memory_likewise),
        scratch_test(test_a_delegated_cgroup_is_claimed_from_a_leaf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
