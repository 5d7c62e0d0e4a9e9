/* The whole API. openapi.yaml describes the same routes, and a test compares the two. */
#pragma once

#include "api/http/route.h"

extern const struct api api;

/* jobs.c */
route_handler post_job, post_batch, post_schedule_run, get_job, patch_job, delete_job, post_cancel,
    post_hold, post_release, post_requeue, post_rerun, get_why, get_environment;
batch_handler post_plain_jobs, get_many_jobs;
/* ray_workers.c */
route_handler get_ray_workers, get_ray_logs, post_ray_logs;
/* curves.c */
route_handler get_curves;
/* stacks.c */
route_handler get_stacks;
/* lists.c */
route_handler get_jobs, get_job_count, post_cancel_jobs, get_events, get_attempts, get_tokens;
/* events.c */
route_handler get_all_events;
/* transfers.c */
route_handler get_logs, post_package, head_package, get_package;
/* trees.c */
route_handler post_tree, post_segments, post_finish, get_tree, get_segments, get_tree_archive;
/* datasets.c */
route_handler get_datasets, get_dataset, put_dataset, delete_dataset;
/* schedules.c */
route_handler get_schedules, get_schedule, put_schedule, delete_schedule, post_schedule_pause,
    post_schedule_resume;
/* cluster.c */
route_handler get_nodes, get_node, post_drain, post_resume, delete_node, get_cluster,
    get_cluster_history, get_queues, get_queue, put_queue, delete_queue;
/* system.c */
route_handler get_whoami, post_token, delete_token, get_healthz, get_readyz, get_version,
    get_metrics, get_openapi;
/* audit.c, usage.c */
route_handler get_audit, get_usage;
/* dashboard.c */
route_handler get_dashboard, get_dashboard_file;
/* checkpoints.c */
route_handler get_checkpoint, post_checkpoints, post_restore, post_restored, post_save;
/* workers.c */
route_handler post_join, post_poll, post_report, post_bulky_report, post_leave, post_lock;
batch_handler post_reports;
/* streams.c */
route_handler get_exec, get_forward, get_copy, get_node_stream, get_server_stream;
/* outputs.c */
route_handler put_output, post_outputs, get_outputs, get_output;
