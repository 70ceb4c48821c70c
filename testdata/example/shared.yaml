kind: ClusterConfiguration
etcd:
  local:
    extraArgs:
      discovery-srv: example.com
      listen-metrics-urls: http://192.0.2.1:2381
