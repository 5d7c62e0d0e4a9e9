/* The functions behind the command table, by the file that has them. */
#pragma once

#include "cli/cli.h"

/* submit/submit.c, submit/rerun.c */
bool command_run(struct cli *cli, struct error *err);
bool command_submit(struct cli *cli, struct error *err);
bool command_rerun(struct cli *cli, const char *id, struct error *err);

/* follow/wait.c, follow/logs.c, show/download.c */
bool command_wait(struct cli *cli, struct error *err);
bool command_logs(struct cli *cli, struct error *err);
bool command_download(struct cli *cli, struct error *err);

/* show/status.c, show/why.c, show/stack.c, show/metrics.c, show/list.c */
bool command_status(struct cli *cli, const char *id, struct error *err);
bool command_why(struct cli *cli, const char *id, struct error *err);
bool command_stack(struct cli *cli, const char *id, struct error *err);
bool command_metrics(struct cli *cli, struct error *err);
bool command_list(struct cli *cli, struct error *err);

/* Of a whole pipeline: show/pipeline_status.c, follow/wait.c, follow/logs.c, submit/cancel.c */
bool command_status_pipeline(struct cli *cli, const char *id, struct error *err);
bool command_wait_pipeline(struct cli *cli, const char *id, struct error *err);
bool command_logs_pipeline(struct cli *cli, const char *id, struct error *err);
bool command_cancel_pipeline(struct cli *cli, const char *id, struct error *err);

/* show/history.c */
bool command_attempts(struct cli *cli, const char *id, struct error *err);
bool command_events(struct cli *cli, const char *id, struct error *err);
bool command_environment(struct cli *cli, const char *id, struct error *err);

/* inside/exec.c, inside/shell.c, inside/copy.c, inside/forward.c */
bool command_exec(struct cli *cli, const char *id, struct error *err);
bool command_shell(struct cli *cli, struct error *err);
bool command_copy(struct cli *cli, struct error *err);
bool command_forward(struct cli *cli, struct error *err);

/* submit/cancel.c, submit/change_job.c */
bool command_cancel(struct cli *cli, struct error *err);
bool command_delete(struct cli *cli, const char *id, struct error *err);
bool command_hold(struct cli *cli, const char *id, struct error *err);
bool command_requeue(struct cli *cli, const char *id, struct error *err);
bool command_release(struct cli *cli, const char *id, struct error *err);
bool command_update(struct cli *cli, const char *id, struct error *err);

/* admin/doctor.c, admin/nodes.c, admin/cluster.c */
bool command_doctor(struct cli *cli, struct error *err);
bool command_nodes(struct cli *cli, struct error *err);
bool command_nodes_drain(struct cli *cli, struct error *err);
bool command_nodes_resume(struct cli *cli, struct error *err);
bool command_nodes_delete(struct cli *cli, struct error *err);
bool command_cluster(struct cli *cli, struct error *err);

/* admin/usage.c, admin/audit.c */
bool command_usage(struct cli *cli, struct error *err);
bool command_audit(struct cli *cli, struct error *err);

/* files/datasets.c */
bool command_data_put(struct cli *cli, struct error *err);
bool command_data_list(struct cli *cli, struct error *err);
bool command_data_get(struct cli *cli, struct error *err);
bool command_data_delete(struct cli *cli, struct error *err);

/* schedule/set.c, schedule/schedules.c */
bool command_schedule_set(struct cli *cli, struct error *err);
bool command_schedule_list(struct cli *cli, struct error *err);
bool command_schedule_pause(struct cli *cli, struct error *err);
bool command_schedule_resume(struct cli *cli, struct error *err);
bool command_schedule_run(struct cli *cli, struct error *err);
bool command_schedule_delete(struct cli *cli, struct error *err);

/* pool/pool.c */
bool command_pool_slurm(struct cli *cli, struct error *err);

/* admin/queues.c */
bool command_queue_list(struct cli *cli, struct error *err);
bool command_queue_show(struct cli *cli, struct error *err);
bool command_queue_set(struct cli *cli, struct error *err);
bool command_queue_delete(struct cli *cli, struct error *err);

/* admin/tokens.c */
bool command_token(struct cli *cli, struct error *err);
bool command_token_create(struct cli *cli, struct error *err);
bool command_token_list(struct cli *cli, struct error *err);
bool command_token_revoke(struct cli *cli, struct error *err);

/* connection/login.c */
bool command_dashboard(struct cli *cli, struct error *err);
bool command_login(struct cli *cli, struct error *err);
bool command_logout(struct cli *cli, struct error *err);

/* up/up.c */
bool command_up(struct cli *cli, struct error *err);
bool command_down(struct cli *cli, struct error *err);

/* backup/backup.c, backup/restore.c */
bool command_backup(struct cli *cli, struct error *err);
bool command_restore(struct cli *cli, struct error *err);

/* help/completion_scripts.c, help/manual.c */
bool command_completion(struct cli *cli, struct error *err);
bool command_manual(struct cli *cli, struct error *err);
