# Prometheus rules for the file that `etcdboot maintain --metrics-file` writes. unattended.md has the metrics.
groups:
- name: etcdboot
  rules:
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
