"""What an operator would type with etcd's own tools, as the floor for a benchmark."""
import json

from .groups import DATA, Group
from .hosts import MANIFEST, PKI, Host
from .programs import etcd_folder, image_tag


def replacement(group: Group, node: Host, member: Host) -> str:
    """A script that makes an empty machine the voter of its slot."""
    slot = group.slot(node)
    removal = f'ctl {member.ip} member remove "$(ctl {member.ip} member list | grep {slot} | cut -d, -f1)"'
    return addition(node, member, group.has_kubelets, group.host_names[node.name], slot, removal)


def addition(node: Host, member: Host, as_pod: bool, name: str, slot: str, first: str = "") -> str:
    """A script that makes a node with the CA a voter, known by the host `slot`, with one certificate for all uses."""
    folder = etcd_folder()
    files = {"cert-file": "own.crt", "key-file": "own.key", "trusted-ca-file": "ca.crt"}
    flags = {
        "name": name,
        "data-dir": DATA,
        "listen-client-urls": f"https://{node.ip}:2379",
        "advertise-client-urls": f"https://{node.ip}:2379",
        "listen-peer-urls": f"https://{node.ip}:2380",
        "initial-advertise-peer-urls": f"https://{slot}:2380",
        "initial-cluster": "$ETCD_INITIAL_CLUSTER",
        "initial-cluster-state": "existing",
        **{side + flag: f"{PKI}/{file}" for side in ("", "peer-") for flag, file in files.items()},
    }
    words = [f"--{flag}={value}" for flag, value in flags.items()]
    mounts = list(enumerate((DATA, PKI)))
    container = {
        "name": "etcd",
        "image": f"registry.k8s.io/etcd:{image_tag()}",
        "command": ["etcd", *words],
        "volumeMounts": [{"name": f"v{number}", "mountPath": path} for number, path in mounts],
    }
    volumes = [{"name": f"v{number}", "hostPath": {"path": path}} for number, path in mounts]
    spec = {"hostNetwork": True, "containers": [container], "volumes": volumes}
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "etcd"}, "spec": spec})
    unit = f"[Service]\nExecStart={folder}/etcd {' '.join(words)}"
    start = (
        f"cat >{MANIFEST} <<END\n{pod}\nEND"
        if as_pod
        else f"cat >/etc/systemd/system/etcd.service <<END\n{unit}\nEND\n/bin/systemctl start etcd"
    )
    return f"""cd {PKI}
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout own.key -out own.crt \\
          -CA ca.crt -CAkey ca.key -subj /CN={name} -addext subjectAltName=DNS:{slot},IP:{node.ip}
        ctl() {{
          {folder}/etcdctl --cacert ca.crt --cert own.crt --key own.key --endpoints "https://$1:2379" "${{@:2}}"
        }}
        {first}
        until added=$(ctl {member.ip} member add {name} --learner --peer-urls https://{slot}:2380); do sleep 0.02; done
        eval "$(grep ^ETCD_INITIAL_CLUSTER= <<<"$added")"
{start}
        until ctl {member.ip} member promote "$(awk 'NR == 1 {{print $2}}' <<<"$added")"; do sleep 0.02; done
        until ctl {node.ip} endpoint health; do sleep 0.02; done"""
