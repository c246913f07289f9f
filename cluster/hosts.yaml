# A cluster on a list of hosts that you can reach by SSH. See docs/cluster.md.
# Fill in the addresses and the user, and run `ray up cluster/hosts.yaml` from the checkout's root.
cluster_name: rayagents
auth_mode: token # `ray up` copies your token to every host

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]
auth:
  ssh_user: YOUR_USER

file_mounts:
  ~/rayagents: .
rsync_exclude: [".git", ".venv", "/results"]
rsync_filter: [".gitignore"]

setup_commands:
  - python3 -m venv ~/rayagents-venv
  - ~/rayagents-venv/bin/pip install --quiet ~/rayagents "ray[default]"
  # The launcher's own commands need to find `ray`.
  - grep -q rayagents-venv ~/.bashrc || echo 'source ~/rayagents-venv/bin/activate' >> ~/.bashrc

# Ray's default commands begin with `ray stop`, which would end other people's Ray on these hosts.
head_start_ray_commands:
  - >-
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 ray start --head --port=6379
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray start --address=$RAY_HEAD_IP:6379
