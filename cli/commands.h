/* The functions behind the command table, by the file that has them. */
#pragma once

#include "cli/cli.h"

/* submit.c */
bool command_run(struct cli *cli, struct error *err);
bool command_submit(struct cli *cli, struct error *err);
bool command_rerun(struct cli *cli, const char *id, struct error *err);

/* wait.c, logs.c, download.c */
bool command_wait(struct cli *cli, struct error *err);
bool command_logs(struct cli *cli, struct error *err);
bool command_download(struct cli *cli, struct error *err);

/* status.c, why.c, list.c */
bool command_status(struct cli *cli, const char *id, struct error *err);
bool command_why(struct cli *cli, const char *id, struct error *err);
bool command_list(struct cli *cli, struct error *err);

/* history.c */
bool command_attempts(struct cli *cli, const char *id, struct error *err);
bool command_events(struct cli *cli, const char *id, struct error *err);
bool command_environment(struct cli *cli, const char *id, struct error *err);

/* control.c */
bool command_cancel(struct cli *cli, const char *id, struct error *err);
bool command_delete(struct cli *cli, const char *id, struct error *err);
bool command_hold(struct cli *cli, const char *id, struct error *err);
bool command_release(struct cli *cli, const char *id, struct error *err);
bool command_update(struct cli *cli, const char *id, struct error *err);

/* doctor.c, nodes.c, cluster.c */
bool command_doctor(struct cli *cli, struct error *err);
bool command_nodes(struct cli *cli, struct error *err);
bool command_nodes_drain(struct cli *cli, struct error *err);
bool command_nodes_resume(struct cli *cli, struct error *err);
bool command_nodes_delete(struct cli *cli, struct error *err);
bool command_cluster(struct cli *cli, struct error *err);

/* pool/pool.c */
bool command_pool_slurm(struct cli *cli, struct error *err);

/* queues.c */
bool command_queue_list(struct cli *cli, struct error *err);
bool command_queue_show(struct cli *cli, struct error *err);
bool command_queue_set(struct cli *cli, struct error *err);
bool command_queue_delete(struct cli *cli, struct error *err);

/* tokens.c */
bool command_token(struct cli *cli, struct error *err);
bool command_token_create(struct cli *cli, struct error *err);
bool command_token_list(struct cli *cli, struct error *err);
bool command_token_revoke(struct cli *cli, struct error *err);

/* login.c */
bool command_dashboard(struct cli *cli, struct error *err);
bool command_login(struct cli *cli, struct error *err);
bool command_logout(struct cli *cli, struct error *err);

/* up/up.c */
bool command_up(struct cli *cli, struct error *err);
bool command_down(struct cli *cli, struct error *err);

/* completion_scripts.c, manual.c */
bool command_completion(struct cli *cli, struct error *err);
bool command_manual(struct cli *cli, struct error *err);
