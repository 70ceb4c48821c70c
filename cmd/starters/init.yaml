# For `etcdboot init --config THIS`. It works as it stands; `etcdboot config explain` shows what it gives.
# kubeadm reads the same file, as long as it has no {placeholder} and none of etcdboot's own fields.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
# This document is for this node alone.
#nodeRegistration:
#  name: cp1                        # default: the host name
#localAPIEndpoint:
#  advertiseAddress: 192.0.2.1      # default: the address of the default route
#patches:
#  directory: /etc/kubernetes/patches
#etcd:
#  local:
#    dataDir: /mnt/fast/etcd        # any field of etcd.local, over the cluster's
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
# This document is for every node. Init stores it in etcd, and join reads it from there.
kubernetesVersion: v1.34.3          # chooses the etcd image, unless imageTag does
#encryptionAlgorithm: ECDSA-P256    # default: RSA-2048
#certificateValidityPeriod: 8760h
etcd:
  local:
    dataDir: /var/lib/etcd
    #imageTag: 3.6.5-0
    #systemd:                       # a systemd service, and no static pod
    #  binary: /usr/bin/etcd
    #  user: etcd                   # default: root
    #backup:                        # saved by `etcdboot maintain`; see `etcdboot timer enable`
    #  to: /mnt/backups/etcd        # or s3://bucket/prefix
    #  every: 6h
    #  keep: 28                     # also keepDaily, keepWeekly and keepMonthly
    #  recipients: []               # public keys of age; with them the store also keeps the CA's key
    #advertiseSubnets: [192.0.2.0/24]
    #serverCertSANs: [etcd.example.com]
    #extraArgs:
    #- name: listen-metrics-urls
    #  value: http://{node.ip}:2381 # each node fills in its own address
    #- name: quota-backend-bytes
    #  value: "8589934592"
