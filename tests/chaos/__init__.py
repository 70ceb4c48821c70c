"""Whatever commands, kills and faults a seed draws, no acknowledged write is lost, and the advice heals the cluster.

Three hosts run real etcd under systemd, each with `up` at boot and a timer with --apply, while a client writes to all.
A round is an act, whose command may be killed or find its disk full; a fault; and a second command. Then the hosts
come back and an operator follows doctor's advice, until all members are well and have the same data.

The seed fixes the draws, and not the timing.
"""
