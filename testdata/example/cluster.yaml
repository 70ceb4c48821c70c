# The ClusterConfiguration is for every node, and the InitConfiguration for the first.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
encryptionAlgorithm: ECDSA-P256
etcd:
  local:
    extraArgs:
    - name: listen-metrics-urls
      value: http://{node.ip}:2381
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration:
  name: cp1
localAPIEndpoint:
  advertiseAddress: 192.0.2.1
