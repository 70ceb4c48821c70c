# For `etcdboot join --config THIS --invite FILE`, or with a token below.
# It is for this node alone; the cluster-wide config comes from the cluster.
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
controlPlane:
  localAPIEndpoint: {}
  #  advertiseAddress: 192.0.2.2    # default: the invite's, or the address towards the cluster
  #certificateKey: KEY              # from `kubeadm init phase upload-certs --upload-certs`
#nodeRegistration:
#  name: cp2                        # default: the invite's, or the host name
#discovery:
#  bootstrapToken:                  # from `kubeadm token create --print-join-command`
#    apiServerEndpoint: 192.0.2.1:6443
#    token: TOKEN
#    caCertHashes: [sha256:HASH]
#etcd:
#  local:
#    dataDir: /mnt/fast/etcd
#    systemd: false                 # a static pod, though the cluster's config says systemd
#    extraArgs:
#    - name: log-level
#      value: debug
