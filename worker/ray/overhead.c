#include "worker/ray/overhead.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* Milliseconds of CPU in each second, and at once, as for a garbage collection. Idle, a daemon uses
 * up to 12 a second and a worker 7. A daemon that moves or spills objects uses far more. */
static const struct {
    int64_t rate, burst;
} allowances[] = {[RAY_WORKER] = {20, 500}, [RAY_DAEMON] = {100, 2000}};

bool ray_is_raylet(const struct proc_stat *process) {
    return text_equal(process->name, "raylet") && process->state != 'Z';
}

bool ray_is_head(const struct proc_stat *process) {
    return text_equal(process->name, "gcs_server") && process->state != 'Z';
}

static bool runs_daemon_script(pid_t pid) {
    static const char *const scripts[] = {"/ray/_private/log_monitor.py", "/ray/autoscaler/",
                                          "/ray/dashboard/", "/ray/_private/runtime_env/agent/"};
    char words[1024] = {0};
    proc_read(pid, "cmdline", words, sizeof words - 2);
    const char *script = words + strlen(words) + 1;
    script += text_equal(script, "-u") ? sizeof "-u" : 0;
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        if (strstr(script, scripts[i]))
            return true;
    return false;
}

static enum ray_role role_of(const struct proc_stat *process) {
    /* As far as a process's name holds them. */
    static const char *const daemons[] = {"ray::IDLE", "ray::DashboardA", "ray::RuntimeEnv",
                                          "ray-dashboard-"};
    for (size_t i = 0; i < COUNT_OF(daemons); i++)
        if (text_starts_with(process->name, daemons[i]))
            return RAY_DAEMON;
    if (text_starts_with(process->name, "ray::"))
        return RAY_WORKER;
    /* Ray's daemons are multi-threaded, so skip reading the command line of other Pythons. */
    bool is_script = text_starts_with(process->name, "python") && process->threads > 1 &&
                     runs_daemon_script(process->pid);
    return is_script || ray_is_raylet(process) || ray_is_head(process) ? RAY_DAEMON : RAY_NONE;
}

int64_t ray_overhead_discount(struct ray_overhead *overhead, const struct proc_stat *process,
                              int64_t used, int64_t now) {
    overhead->role = role_of(process);
    int64_t earned = allowances[overhead->role].rate * min_i64(now - overhead->credited_at, HOUR) *
                     NANOSECONDS_PER_MILLISECOND / SECOND;
    int64_t credit = min_i64(overhead->credit + earned,
                             allowances[overhead->role].burst * NANOSECONDS_PER_MILLISECOND);
    int64_t discounted = min_i64(used, credit);
    overhead->credit = credit - discounted;
    overhead->credited_at = now;
    return discounted;
}
