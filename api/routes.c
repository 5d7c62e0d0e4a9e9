#include "api/routes.h"

#include "api/ray/routes.h"

#define ADMINS ROLE_ADMIN
#define PEOPLE (ROLE_ADMIN | ROLE_USER)
#define WRITERS (ROLE_ADMIN | ROLE_USER | ROLE_JOB)
#define READERS (WRITERS | ROLE_VIEWER)
#define WORKERS (ROLE_ADMIN | ROLE_WORKER)

/* clang-format off */
#define PAGING "limit cursor"
#define JOB_FILTERS PAGING " state owner mine queue name parent node warning prefix index trials search since until metadata."
#define LOG_CHOICES "stream attempt rank offset limit tail follow"

static const struct route routes[] = {
    {"POST",   "/jobs",                  post_job,          WRITERS,  POOL_SUBMISSIONS, BODY_JOB,  "dry_run wait"},
    {"POST",   "/jobs/batch",            post_batch,        WRITERS,  POOL_USERS,    BODY_JSON,    "dry_run"},
    {"POST",   "/jobs/cancel",           post_cancel_jobs,  WRITERS,  POOL_USERS,    BODY_JSON,    JOB_FILTERS " dry_run"},
    {"GET",    "/jobs",                  get_jobs,          READERS,  POOL_USERS,    BODY_NONE,    JOB_FILTERS " sort reused"},
    {"GET",    "/jobs/count",            get_job_count,     READERS,  POOL_USERS,    BODY_NONE,    JOB_FILTERS},
    {"GET",    "/jobs/{id}",             get_job,           READERS,  POOL_POLLS,    BODY_NONE,    "wait"},
    {"PATCH",  "/jobs/{id}",             patch_job,         WRITERS,  POOL_USERS,    BODY_JSON,    NULL},
    {"DELETE", "/jobs/{id}",             delete_job,        WRITERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/jobs/{id}/cancel",      post_cancel,       WRITERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/jobs/{id}/hold",        post_hold,         WRITERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/jobs/{id}/release",     post_release,      WRITERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/jobs/{id}/requeue",     post_requeue,      WRITERS,  POOL_USERS,    BODY_NONE,    "attempt"},
    {"POST",   "/jobs/{id}/rerun",       post_rerun,        WRITERS,  POOL_USERS,    BODY_JOB,     "resume failed downstream dry_run"},
    {"GET",    "/jobs/{id}/why",         get_why,           READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/jobs/{id}/stacks",      get_stacks,        READERS,  POOL_USERS,    BODY_NONE,    "attempt kept"},
    {"GET",    "/jobs/{id}/metrics",     get_curves,        READERS,  POOL_USERS,    BODY_NONE,    PAGING " points series attempt rank"},
    {"GET",    "/jobs/{id}/logs",        get_logs,          READERS,  POOL_STREAMS,  BODY_NONE,    LOG_CHOICES},
    {"GET",    "/jobs/{id}/ray/workers", get_ray_workers,   READERS,  POOL_USERS,    BODY_NONE,    PAGING " attempt raised"},
    {"GET",    "/jobs/{id}/ray/logs",    get_ray_logs,      READERS,  POOL_STREAMS,  BODY_NONE,    "worker stream attempt"},
    {"GET",    "/jobs/{id}/events",      get_events,        READERS,  POOL_USERS,    BODY_NONE,    PAGING},
    {"GET",    "/jobs/{id}/attempts",    get_attempts,      READERS,  POOL_USERS,    BODY_NONE,    PAGING},
    {"GET",    "/jobs/{id}/environment", get_environment,   READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/jobs/{id}/checkpoint",  get_checkpoint,    READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/jobs/{id}/outputs",     get_outputs,       READERS,  POOL_USERS,    BODY_NONE,    PAGING " attempt"},
    {"GET",    "/jobs/{id}/outputs/{path}", get_output,     READERS,  POOL_DOWNLOADS, BODY_NONE,    "attempt"},
    {"GET",    "/jobs/{id}/exec",        get_exec,          PEOPLE,   POOL_USERS,    BODY_NONE,    "rank command rows columns term"},
    {"GET",    "/jobs/{id}/forward",     get_forward,       PEOPLE,   POOL_USERS,    BODY_NONE,    "rank port idle"},
    {"GET",    "/jobs/{id}/copy",        get_copy,          PEOPLE,   POOL_USERS,    BODY_NONE,    "rank path"},
    {"GET",    "/events",                get_all_events,    READERS,  POOL_STREAMS,  BODY_NONE,    PAGING},

    {"POST",   "/packages",              post_package,      WRITERS,  POOL_UPLOADS,  BODY_PACKAGE, NULL},
    {"HEAD",   "/packages/{id}",         head_package,      READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/packages/{id}",         get_package,       READERS,  POOL_DOWNLOADS, BODY_NONE,    NULL},
    {"POST",   "/trees",                 post_tree,         WRITERS,  POOL_UPLOADS,  BODY_MANIFEST, "use"},
    {"GET",    "/trees/{id}",            get_tree,          READERS,  POOL_DOWNLOADS, BODY_NONE,    NULL},
    {"POST",   "/trees/{id}/segments",   post_segments,     WRITERS,  POOL_UPLOADS,  BODY_SEGMENTS, NULL},
    {"GET",    "/trees/{id}/segments",   get_segments,      READERS,  POOL_DOWNLOADS, BODY_NONE,    "first count"},
    {"POST",   "/trees/{id}/finish",     post_finish,       WRITERS,  POOL_UPLOADS,  BODY_NONE,    NULL},

    {"GET",    "/datasets",              get_datasets,      READERS,  POOL_USERS,    BODY_NONE,    PAGING},
    {"GET",    "/datasets/{name}",       get_dataset,       READERS,  POOL_USERS,    BODY_NONE,    "owner version"},
    {"PUT",    "/datasets/{name}",       put_dataset,       WRITERS,  POOL_USERS,    BODY_JSON,    "owner"},
    {"DELETE", "/datasets/{name}",       delete_dataset,    ADMINS | ROLE_USER, POOL_USERS, BODY_NONE, "owner version"},

    {"GET",    "/schedules",             get_schedules,     PEOPLE | ROLE_VIEWER, POOL_USERS, BODY_NONE, PAGING},
    {"GET",    "/schedules/{name}",      get_schedule,      PEOPLE | ROLE_VIEWER, POOL_USERS, BODY_NONE, "owner"},
    {"PUT",    "/schedules/{name}",      put_schedule,      PEOPLE,   POOL_USERS,    BODY_JSON,    NULL},
    {"DELETE", "/schedules/{name}",      delete_schedule,   PEOPLE,   POOL_USERS,    BODY_NONE,    "owner"},
    {"POST",   "/schedules/{name}/pause", post_schedule_pause, PEOPLE, POOL_USERS,   BODY_NONE,    "owner"},
    {"POST",   "/schedules/{name}/resume", post_schedule_resume, PEOPLE, POOL_USERS, BODY_NONE,    "owner"},
    {"POST",   "/schedules/{name}/run",  post_schedule_run, PEOPLE,   POOL_USERS,    BODY_NONE,    "owner"},

    {"GET",    "/nodes",                 get_nodes,         READERS,  POOL_USERS,    BODY_NONE,    PAGING},
    {"GET",    "/nodes/{name}",          get_node,          READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"DELETE", "/nodes/{name}",          delete_node,       ADMINS,   POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/nodes/{name}/drain",    post_drain,        ADMINS,   POOL_USERS,    BODY_NONE,    "gpu requeue"},
    {"POST",   "/nodes/{name}/resume",   post_resume,       ADMINS,   POOL_USERS,    BODY_NONE,    "gpu"},
    {"GET",    "/cluster",               get_cluster,       READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/cluster/history",       get_cluster_history, READERS, POOL_USERS,   BODY_NONE,    "last"},
    {"GET",    "/usage",                 get_usage,         PEOPLE | ROLE_VIEWER, POOL_USERS, BODY_NONE, "since until by"},
    {"GET",    "/metrics",               get_metrics,       READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/queues",                get_queues,        READERS,  POOL_USERS,    BODY_NONE,    PAGING},
    {"GET",    "/queues/{name}",         get_queue,         READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"PUT",    "/queues/{name}",         put_queue,         ADMINS,   POOL_USERS,    BODY_JSON,    NULL},
    {"DELETE", "/queues/{name}",         delete_queue,      ADMINS,   POOL_USERS,    BODY_NONE,    NULL},

    {"GET",    "/whoami",                get_whoami,        READERS,  POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/tokens",                post_token,        ADMINS,   POOL_USERS,    BODY_JSON,    NULL},
    {"GET",    "/tokens",                get_tokens,        ADMINS | ROLE_VIEWER, POOL_USERS, BODY_NONE, PAGING},
    {"DELETE", "/tokens/{id}",           delete_token,      ADMINS,   POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/audit",                 get_audit,         ADMINS,   POOL_USERS,    BODY_NONE,    PAGING " by kind subject since until"},

    {"GET",    "/healthz",               get_healthz,       NO_TOKEN, POOL_NONE,  BODY_NONE,    NULL},
    {"GET",    "/readyz",                get_readyz,        NO_TOKEN, POOL_USERS,    BODY_NONE,    NULL},
    {"GET",    "/version",               get_version,       NO_TOKEN, POOL_NONE,  BODY_NONE,    NULL},
    {"GET",    "/openapi.yaml",          get_openapi,       NO_TOKEN, POOL_NONE,  BODY_NONE,    NULL},
    {"GET",    "/",                      get_dashboard,     NO_TOKEN, POOL_NONE,  BODY_NONE,    NULL},
    {"GET",    "/web/{name}",            get_dashboard_file, NO_TOKEN, POOL_NONE, BODY_NONE,    NULL},

    {"GET",    "/api/version",              ray_get_version,   READERS,  POOL_USERS,   BODY_NONE,    NULL},
    {"GET",    "/api/gcs_healthz",          ray_get_health,    NO_TOKEN, POOL_USERS,   BODY_NONE,    NULL},
    {"GET",    "/api/packages/gcs/{name}",  ray_check_package, WRITERS,  POOL_USERS,   BODY_NONE,    NULL},
    {"PUT",    "/api/packages/gcs/{name}",  ray_put_package,   WRITERS,  POOL_UPLOADS, BODY_PACKAGE, NULL},
    {"POST",   "/api/jobs/",                ray_post_job,      WRITERS,  POOL_USERS,   BODY_JSON,    NULL},
    {"POST",   "/api/jobs",                 ray_post_job,      WRITERS,  POOL_USERS,   BODY_JSON,    NULL},
    {"GET",    "/api/jobs/",                ray_get_jobs,      READERS,  POOL_STREAMS, BODY_NONE,    NULL},
    {"GET",    "/api/jobs",                 ray_get_jobs,      READERS,  POOL_STREAMS, BODY_NONE,    NULL},
    {"GET",    "/api/jobs/{id}",            ray_get_job,       READERS,  POOL_USERS,   BODY_NONE,    NULL},
    {"DELETE", "/api/jobs/{id}",            ray_delete_job,    WRITERS,  POOL_USERS,   BODY_NONE,    NULL},
    {"POST",   "/api/jobs/{id}/stop",       ray_post_stop,     WRITERS,  POOL_USERS,   BODY_NONE,    NULL},
    {"GET",    "/api/jobs/{id}/logs",       ray_get_logs,      READERS,  POOL_STREAMS, BODY_NONE,    NULL},
    {"GET",    "/api/jobs/{id}/logs/tail",  ray_tail_logs,     READERS,  POOL_STREAMS, BODY_NONE,    NULL},

    {"POST",   "/worker/join",           post_join,         WORKERS,  POOL_WORKERS,  BODY_JSON,    NULL},
    {"POST",   "/worker/poll",           post_poll,         WORKERS,  POOL_WORKERS,  BODY_JSON,    NULL},
    {"POST",   "/worker/report",         post_report,       WORKERS,  POOL_REPORTS,  BODY_REPORT,  NULL},
    {"POST",   "/worker/logs",           post_bulky_report, WORKERS,  POOL_STREAMS,  BODY_REPORT,  NULL},
    {"POST",   "/worker/leave",          post_leave,        WORKERS,  POOL_WORKERS,  BODY_JSON,    NULL},
    {"POST",   "/worker/checkpoints",    post_checkpoints,  WORKERS,  POOL_WORKERS,  BODY_JSON,    NULL},
    {"GET",    "/worker/streams/{id}",   get_node_stream,   WORKERS,  POOL_WORKERS,  BODY_NONE,    NULL},
    {"GET",    "/server/streams/{id}",   get_server_stream, NO_TOKEN, POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/worker/restore",        post_restore,      ROLE_JOB, POOL_USERS,    BODY_NONE,    NULL},
    {"POST",   "/worker/restored",       post_restored,     ROLE_JOB, POOL_USERS,    BODY_JSON,    NULL},
    {"POST",   "/worker/save",           post_save,         ROLE_JOB, POOL_USERS,    BODY_JSON,    NULL},
    {"POST",   "/worker/lock",           post_lock,         ROLE_JOB, POOL_USERS,    BODY_JSON,    NULL},
    {"POST",   "/worker/ray-logs",       post_ray_logs,     ROLE_JOB, POOL_UPLOADS,  BODY_JSON,    NULL},
    {"POST",   "/worker/outputs",        post_outputs,      ROLE_JOB, POOL_UPLOADS,  BODY_JSON,    NULL},
    {"PUT",    "/worker/outputs/{path}", put_output,        ROLE_JOB, POOL_UPLOADS,  BODY_OUTPUT,  NULL},
    {0},
};
/* clang-format on */

const struct api api = {routes,
                        {[POOL_SUBMISSIONS] = {post_plain_jobs, POOL_USERS},
                         [POOL_POLLS] = {get_many_jobs, POOL_USERS},
                         [POOL_REPORTS] = {post_reports, POOL_WORKERS}}};
