# The flags of jobsubmit-worker(1), without their dashes.

server: http://127.0.0.1:8642
# From `jobsubmit token create --role worker --owner NAME`.
token-file: /etc/jobsubmit/worker.token
dir: /var/lib/jobsubmit-worker
run-as: jobsubmit-jobs

# Made by jobsubmit-cgroup.service. Without systemd or cgroup v2, write none.
cgroup: /sys/fs/cgroup/system.slice/jobsubmit-cgroup.service

# ca-file: /etc/jobsubmit/ca.pem
# checkpoint-root: /shared/checkpoints
# label: [zone=a]
