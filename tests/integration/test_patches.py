"""Patches, beside real kubeadm."""
import os

import pytest
from support import configs
from support.isolation import isolated
from support.pod_patches import DROPPED, REFUSED, draw_patches, in_etcd, levelled
from support.programs import ETCDBOOT, KUBERNETES, run

DRAWS = int(os.environ.get("PATCH_DRAWS", 4 * len(REFUSED)))


def write_case(folder, files):
    for name, content in files.items():
        (folder / "patches" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "patches" / name).write_text(content)
    founder = configs.founder(patches={"directory": f"{folder}/patches"})
    (folder / "config.yaml").write_text(configs.dump(founder, configs.cluster(kubernetesVersion="v1.34.3")))


def render(folder, status=0):
    return run(ETCDBOOT, "init", "--dry-run", "--rootfs", folder, "--config", folder / "config.yaml", status=status)


@pytest.mark.needs("root", "kubeadm")
def test_drawn_patches_give_kubeadms_pod_or_both_refuse(tmp_path):
    for seed in range(DRAWS):
        write_case(tmp_path / str(seed), draw_patches(seed))
    script = """for case in "$1"/*/; do
          "$2" init phase etcd local --config "$case/config.yaml" >"$case/log" 2>&1 || continue
          mv /etc/kubernetes/manifests/etcd.yaml "$case/theirs"
        done"""
    run(*isolated("192.0.2.1/24"), "sh", "-ec", script, "sh", tmp_path, KUBERNETES / "kubeadm")
    compared = 0
    for seed in range(DRAWS):
        folder = tmp_path / str(seed)
        ours = render(folder, status=None)
        if (folder / "theirs").exists():
            assert ours.status == 0, f"seed {seed}: {ours.err}"
            assert levelled(ours.out) == levelled((folder / "theirs").read_text()), f"seed {seed}"
            compared += 1
        else:
            assert ours.status == 3 and "fix: " in ours.err, f"seed {seed}: {(folder / 'log').read_text()}"
    assert DRAWS / 2 < compared <= DRAWS * 3 / 4


def test_a_pod_that_the_kubelet_would_drop_is_refused(tmp_path):
    for patch, named in DROPPED.items():
        write_case(tmp_path, {"etcd.yaml": patch})
        render(tmp_path, status=3).expect(3, "patches/etcd.yaml", named, "fix: ")


def test_a_field_that_no_pod_has_is_dropped_with_a_warning(tmp_path):
    write_case(tmp_path, {"etcd.yaml": "{}"})
    plain = render(tmp_path).out
    write_case(tmp_path, {"etcd.yaml": "# why\n" + in_etcd("resource: {limits: {cpu: 1}}")})
    result = render(tmp_path).expect(0, "etcd.yaml:2: spec.containers[etcd].resource is no field", "mean resources?")
    assert result.out == plain


def test_a_link_to_a_folder_is_not_followed(tmp_path):
    write_case(tmp_path, {"real/etcd+json.yaml": "[{op: add, path: /spec/containers/0/command/0, value: nice}]"})
    (tmp_path / "patches/link").symlink_to("real")
    (tmp_path / "patches/real/loop").symlink_to("..")
    assert configs.container_of(render(tmp_path).out)["command"][:2] == ["nice", "etcd"]


def test_a_no_break_space_in_a_patch_is_named(tmp_path):
    write_case(tmp_path, {"etcd.yaml": "spec:\n  containers:\n  - name:\u00a0etcd\n"})
    render(tmp_path, status=3).expect(3, "no-break space")
