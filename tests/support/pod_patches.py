"""Random patches of the etcd pod, and pods that the kubelet does not take."""
import json
import random
from typing import Any

import yaml

CERTS = "/etc/kubernetes/pki/etcd"
ETCD = "/spec/containers/0"


def in_etcd(fields: str) -> str:
    return f"spec: {{containers: [{{name: etcd, {fields}}}]}}"


# Strategic patches that fit together in any order.
STRATEGIC = [
    in_etcd(f"volumeMounts: [{{mountPath: {CERTS}, readOnly: true}}]"),
    in_etcd("volumeMounts: [{mountPath: /var/lib/etcd, mountPropagation: HostToContainer}]"),
    in_etcd(f"$setElementOrder/volumeMounts: [{{mountPath: {CERTS}}}, {{mountPath: /var/lib/etcd}}]"),
    in_etcd("$deleteFromPrimitiveList/command: [--snapshot-count=10000]"),
    in_etcd("args: [--max-wals=7, --wal-dir=/var/lib/etcd/wal]"),
    in_etcd('env: [{name: Z, value: " {z} "}, {name: A, value: "one\\ntwo"}]'),
    in_etcd("env: [{name: M, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}, {name: A, $patch: delete}]"),
    in_etcd("env: [{$patch: replace}, {name: ONLY, value: x}]"),
    in_etcd("env: [{name: A, value: a}, {name: B, value: b}], $setElementOrder/env: [{name: A}, {name: Z}, {name: B}]"),
    in_etcd("ports: [{containerPort: 2379, name: client}, {containerPort: 2381, hostPort: 2381}]"),
    in_etcd("resources: {limits: {memory: 2Gi, cpu: '2'}, requests: {cpu: null}}"),
    in_etcd("resources: {$patch: replace, requests: {memory: 1Gi}}"),
    in_etcd("resources: {requests: {$patch: delete}}"),
    in_etcd("livenessProbe: {$retainKeys: [tcpSocket, periodSeconds], tcpSocket: {port: 2379}}"),
    in_etcd("startupProbe: {failureThreshold: 0x20, timeoutSeconds: 5.0, timeoutSeconds: 6}"),
    in_etcd("readinessProbe: null"),
    in_etcd("securityContext: {runAsUser: 1000, readOnlyRootFilesystem: yes, capabilities: {drop: [ALL]}}"),
    in_etcd("lifecycle: {preStop: {sleep: {seconds: 2}}}, Image: other, resource: {}"),
    'spec: {containers: [{name: etcd}, {name: side, image: a, command: [sh, -c, "date\\n\\tsleep 9\\n"]}]}',
    "spec: {containers: [{name: etcd}, {name: side, $patch: delete}]}",
    "spec: {initContainers: [{name: first, image: a, volumeMounts: [{name: etcd-data, mountPath: /d}]}]}",
    "spec: {volumes: [{name: v, emptyDir: {sizeLimit: 1Gi}}], containers: [{name: etcd, volumeMounts: [{name: v, "
    "mountPath: /var}]}]}",
    "spec: {volumes: [{name: etcd-data, hostPath: {path: /mnt/etcd, type: null}}]}",
    "spec: {volumes: [{name: etcd-certs, $retainKeys: [name, hostPath], hostPath: {type: Directory}}]}",
    "spec: {$setElementOrder/volumes: [{name: etcd-data}, {name: etcd-certs}]}",
    "spec: {hostAliases: [{ip: 192.0.2.7, hostnames: [a]}]}",
    "spec: {hostAliases: [{ip: 192.0.2.8, hostnames: [b]}, {ip: 192.0.2.7, hostnames: [c]}]}",
    "spec: {tolerations: [{operator: Exists}], dnsConfig: {options: [{name: ndots, value: '1'}]}}",
    "spec: {topologySpreadConstraints: [{topologyKey: a, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]}",
    "spec: {topologySpreadConstraints: [{topologyKey: b, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}]}",
    "spec: {securityContext: {seccompProfile: null, fsGroup: 5, supplementalGroups: [1, 2]}}",
    "metadata: {finalizers: [a.test/x, a.test/y]}",
    "metadata: {finalizers: [a.test/z, a.test/x]}",
    "metadata: {$deleteFromPrimitiveList/finalizers: [a.test/x]}",
    "metadata: {labels: {tier: null, team: storage}, annotations: {note: 'a: b'}}",
    "local: {extraArgs: {max-wals: '7'}}",
]
MERGE = [
    "metadata: {labels: {component: null, zone: a}}",
    "spec: {priority: null, terminationGracePeriodSeconds: 60, nodeSelector: {a: b, c: null}}",
    "spec: {hostAliases: [{ip: 192.0.2.9}]}",
]
JSON = [
    f"[{{op: replace, path: {ETCD}/workingDir, value: /tmp}}]",
    f"[{{op: replace, path: {ETCD}/resources/limits, value: {{memory: 4Gi}}}}]",
    f"[{{op: add, path: {ETCD}/command/-, value: --max-snapshots=8}}]",
    f"[{{op: add, path: {ETCD}/command/-1, value: --enable-pprof=true}}]",
    f"[{{op: add, path: {ETCD}/command/0, value: nice}}]",
    f"[{{op: replace, path: {ETCD}/volumeMounts/-1/subPath, value: sub}}]",
    f"[{{op: test, path: {ETCD}/tty, value: null}}, {{op: add, path: {ETCD}/imagePullPolicy}}]",
    f"[{{op: copy, from: {ETCD}/stdin, path: /spec/hostPID}}]",
    f"[{{op: copy, from: {ETCD}/startupProbe, path: {ETCD}/readinessProbe}}]",
    "[{op: move, from: /spec/volumes/-1, path: /spec/volumes/0}]",
    "[{op: add, path: /metadata/annotations/a.test~1b, value: c}]",
    "[{op: remove, path: /spec/priorityClassName}]",
]
# kubeadm refuses these: by their type, or as patches.
REFUSED = [
    ("", in_etcd("livenessProbe: {failureThreshold: '20'}")),
    ("", in_etcd("livenessProbe: {periodSeconds: 1.5}")),
    ("", in_etcd("livenessProbe: {periodSeconds: 3000000000}")),
    ("", in_etcd("resources: {limits: {memory: 2GB}}")),
    ("", in_etcd("securityContext: {privileged: 'true'}")),
    ("", in_etcd("env: {A: b}")),
    ("", in_etcd("args: --max-wals=7")),
    ("", in_etcd("volumeMounts: [{name: etcd-certs}]")),
    ("", in_etcd("resources: {$patch: remove}")),
    ("", in_etcd("resources: {$retainKeys: [requests], limits: {cpu: '1'}}")),
    ("", "spec: {nodeSelector: {a: 1}}"),
    ("", "spec: {tolerations: {operator: Exists}}"),
    ("+merge", "spec: {securityContext: {runAsUser: etcd}}"),
    ("+json", "[{op: remove, path: /spec/hostIPC}]"),
    ("+json", "[{op: add, path: /spec/priority/a, value: 1}]"),
    ("+json", "[{op: add, path: /spec/affinity/nodeAffinity, value: {}}]"),
    ("+json", "[{op: replace, path: /spec/volumes/9, value: {name: a}}]"),
    ("+json", "[{op: test, path: /spec/hostNetwork, value: false}]"),
    ("+other", "spec: {}"),
]
# kubeadm writes these pods, and the kubelet drops them. Each is a strategic patch, and what the refusal names.
DROPPED = {
    in_etcd("env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]"): "secretKeyRef",
    in_etcd("envFrom: [{configMapRef: {name: a}}]"): "envFrom",
    "spec: {serviceAccountName: etcd}": "serviceAccountName",
    "spec: {imagePullSecrets: [{name: a}]}": "imagePullSecrets",
    "spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}": "persistentVolumeClaim",
    "spec: {volumes: [{name: a, projected: {sources: [{secret: {name: a}}]}}]}": "secret",
    "spec: {initContainers: [{name: a, image: a, envFrom: [{secretRef: {name: a}}]}]}": "envFrom",
    in_etcd("livenessProbe: {tcpSocket: {port: 2379}}"): "both httpGet and tcpSocket",
    in_etcd("livenessProbe: {httpGet: null}"): "has none of",
    in_etcd("livenessProbe: {successThreshold: 2}"): "successThreshold",
    in_etcd("livenessProbe: {httpGet: {port: '2381'}}"): "takes no quotes",
    in_etcd("livenessProbe: {httpGet: {scheme: https}}"): "HTTPS",
    in_etcd("resources: {limits: {cpu: 50m}}"): "less than the request",
    in_etcd("resources: {limits: {mem: 1Gi}}"): "no resource",
    in_etcd("ports: [{containerPort: 2379, hostPort: 12379}]"): "hostPort",
    in_etcd("ports: [{containerPort: 2379, name: probe-port}]"): "repeats",
    in_etcd("env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]"): "both value and",
    in_etcd("env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.ip}}}]"): "fieldPath",
    in_etcd("volumeMounts: [{mountPath: /a}]"): "has no name",
    in_etcd("volumeMounts: [{mountPath: /a, name: etcd-data, subPath: ../a}]"): "subPath",
    in_etcd("volumeMounts: [{mountPath: /var/lib/etcd, mountPropagation: Bidirectional}]"): "privileged",
    in_etcd("securityContext: {privileged: true, allowPrivilegeEscalation: false}"): "allowPrivilegeEscalation",
    in_etcd("imagePullPolicy: always"): "imagePullPolicy",
    "spec: {containers: [{name: side}]}": "has no image",
    "spec: {containers: [{name: Side, image: a}]}": "lower-case",
    "spec: {containers: [{name: side, image: a, volumeMounts: [{name: a, mountPath: /a}]}]}": "has no volume",
    "spec: {initContainers: [{name: etcd, image: a}]}": "repeats",
    "spec: {volumes: [{name: etcd-certs, emptyDir: {}}]}": "both emptyDir and hostPath",
    "spec: {securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]}}": "host network",
    "spec: {securityContext: {seccompProfile: {type: Localhost}}}": "localhostProfile",
    "spec: {tolerations: [{operator: Exists, value: a}]}": "Exists",
    "spec: {dnsPolicy: None}": "nameservers",
    "spec: {hostUsers: false}": "hostUsers",
    "metadata: {labels: {team: two words}}": "no label",
}


def draw_patches(seed: int) -> dict[str, str]:
    """Files by their path in the patches directory. One draw in four has a patch that kubeadm refuses."""
    dice = random.Random(seed)
    pool = [(dice.choice(["", "+strategic"]), patch) for patch in STRATEGIC]
    drawn = dice.sample(pool + [("+merge", patch) for patch in MERGE] + [("+json", patch) for patch in JSON], 8)
    files = {}
    for number, (kind, patch) in enumerate(drawn):
        folder = dice.choice(["", "", "a/", "etcd/", "z/deeper/"])
        name = f"{folder}etcd{dice.choice(['', '-', '_x'])}{number}{kind}{dice.choice(['', '', '.v2'])}"
        if dice.random() < 0.3:
            files[f"{name}.json"] = json.dumps(yaml.safe_load(patch))
        else:
            files[f"{name}.yaml"] = dice.choice(["", "---\n", "# why\n"]) + patch
    if seed % 4 == 0:
        kind, patch = REFUSED[seed // 4 % len(REFUSED)]
        files[f"zz/etcd{kind}.yaml"] = patch
    return {
        **files,
        "kube-apiserver.yaml": "metadata: {name: other}",
        "etcd.yaml.bak": "spec: 1",
        "etcd-empty.yaml": "",
    }


def levelled(manifest: str) -> Any:
    """The pod without what neither tool's spelling decides: empty fields, and the order and list of etcd's flags."""

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return [filled(item) for item in value]
        if isinstance(value, dict):
            return {key: kept for key, item in value.items() if (kept := filled(item)) not in (None, {}, [], "")}
        return value

    pod = filled(yaml.safe_load(manifest))
    pod["spec"].pop("enableServiceLinks", None)
    etcd = next(container for container in pod["spec"]["containers"] if container["name"] == "etcd")
    words = etcd["command"] + etcd.pop("args", [])
    flags = words.index("etcd") + 1
    etcd["command"] = words[:flags] + sorted(words[flags:])
    return pod
