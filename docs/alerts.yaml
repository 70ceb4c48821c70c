# Prometheus rules for the file that `etcdboot maintain --metrics-file` writes. monitoring.md has the metrics.
groups:
- name: etcdboot
  rules:
  - alert: EtcdbootNoQuorum
    expr: etcdboot_quorum == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} finds no quorum, so etcd takes no reads or writes there."
      description: "`etcdboot doctor` there says what to do."

  - alert: EtcdbootAlarm
    expr: etcdboot_alarm == 1
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: The alarm {{ $labels.name }} blocks all writes, as seen on {{ $labels.instance }}.
      description: "`etcdboot doctor` there says what to do."

  - alert: EtcdbootMemberDown
    expr: etcdboot_member_up == 0
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: The etcd member on {{ $labels.instance }} is down.
      description: "`etcdboot doctor` there says what to do."

  # A host that is off reports nothing, so the others do.
  - alert: EtcdbootVoterDown
    expr: etcdboot_voters_down > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} gets no answer from {{ $value }} of the voters."
      description: "`etcdboot status` there names them."

  - alert: EtcdbootQuotaFilling
    expr: etcdboot_database_bytes / etcdboot_quota_bytes > 0.8
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The database on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its quota.
      description: "`etcdboot doctor` there says what to do."

  - alert: EtcdbootNotRunning
    expr: time() - etcdboot_last_run_timestamp_seconds > 3600
    labels: {severity: warning}
    annotations:
      summary: No pass of etcdboot maintain has ended on {{ $labels.instance }} for an hour.
      description: See `systemctl status etcdboot-maintain.timer etcdboot-maintain.service` there.

  - alert: EtcdbootTaskFailing
    expr: etcdboot_task_failed == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The task {{ $labels.task }} keeps failing on {{ $labels.instance }}.
      description: See `journalctl -u etcdboot-maintain` there, or run `etcdboot doctor`.

  - alert: EtcdbootBackupOld
    expr: time() - etcdboot_backup_timestamp_seconds > 2 * etcdboot_backup_period_seconds
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} knows of no snapshot from the last two periods."
      description: Run `etcdboot snapshot save` there; it names the cause if it fails.

  - alert: EtcdbootBackupBehind
    expr: etcdboot_backup_behind_seconds > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} has not got the latest changes into the backup store for 5 minutes."
      description: Run `etcdboot maintain` there; it names the cause.

  - alert: EtcdbootCertificateEnding
    expr: etcdboot_certificate_end_timestamp_seconds - time() < 30 * 86400
    labels: {severity: warning}
    annotations:
      summary: The certificate {{ $labels.name }} on {{ $labels.instance }} expires within 30 days.
      description: See `etcdboot certs check-expiration` there.

  - alert: EtcdbootCertificateEnding
    expr: etcdboot_certificate_end_timestamp_seconds - time() < 7 * 86400
    labels: {severity: critical}
    annotations:
      summary: The certificate {{ $labels.name }} on {{ $labels.instance }} expires within 7 days.
      description: See `etcdboot certs check-expiration` there.

  - alert: EtcdbootRolloutFailed
    expr: etcdboot_config_state{state="failed"} == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The stored config has failed on {{ $labels.instance }}, which stops its rollout.
      description: "`etcdboot status` gives the cause."

  - alert: EtcdbootConfigDrift
    expr: etcdboot_config_state{state=~"behind|edited"} == 1
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: The member on {{ $labels.instance }} has been {{ $labels.state }} for two hours.
      description: "`etcdboot apply --dry-run` there shows the difference."

  - alert: EtcdbootFindingStands
    expr: etcdboot_finding == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} has had the finding {{ $labels.id }} for half an hour."
      description: "`etcdboot doctor` there says what to do."

# These read etcd's own metrics, and so need no pass.
- name: etcd
  rules:
  - alert: EtcdNotScraped
    expr: up{job="etcd"} == 0
    for: 3m
    labels: {severity: warning}
    annotations:
      summary: The metrics listener of etcd at {{ $labels.instance }} does not answer.
      description: Run `etcdboot doctor` there.

  - alert: EtcdNoLeader
    expr: etcd_server_has_leader == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: The etcd at {{ $labels.instance }} has no leader.
      description: Run `etcdboot doctor` there.
