# A cluster on a list of hosts that you can reach by SSH. See docs/cluster.md.
# Fill in the addresses, the user and the key, and run `ray up cluster/hosts.yaml` from the checkout's root.
cluster_name: rayagents
auth_mode: token # `ray up` copies your token to every host

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]
auth:
  ssh_user: YOUR_USER
  ssh_private_key: ~/.ssh/YOUR_KEY # it is copied to the head, which starts the workers

file_mounts:
  ~/rayagents: .
rsync_exclude: [".git", ".venv", "/results"]
rsync_filter: [".gitignore"]

setup_commands:
  - python3.14 -m venv ~/rayagents-venv
  - ~/rayagents-venv/bin/pip install --quiet ~/rayagents "ray[default]"
  # The launcher's own commands need to find `ray`.
  - grep -q rayagents-venv ~/.bashrc || echo 'source ~/rayagents-venv/bin/activate' >> ~/.bashrc

# Ray's default commands begin with `ray stop`, which would end other people's Ray on these hosts.
# These leave a node that is running alone, so `ray up` can be repeated.
head_start_ray_commands:
  - >-
    pgrep -u "$USER" -f '^[^ ]*/gcs_server .*--gcs_server_port=6379' ||
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 ray start --head --port=6379
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - >-
    pgrep -u "$USER" -f "^[^ ]*/raylet .*--gcs-address=$RAY_HEAD_IP:6379" ||
    ray start --address=$RAY_HEAD_IP:6379
