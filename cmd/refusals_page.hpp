#pragma once

namespace etcdboot::cmd {

/// The prose of docs/refusals.md. manual.cpp fills each name in braces from lib/diag/ids.def.
constexpr const char* refusals_page =
    R"page(<!-- Generated from lib/diag/ids.def and cmd/refusals_page.hpp; tests/run --refresh rewrites it. -->
# Exit statuses, refusals and errors

| Status | Meaning |
|---|---|
| 0 | Done, or nothing to do |
| 1 | Failed while running; the message says what was undone. Also a refusal that comes after a first change, an unhealthy `status`, a fault that `doctor` finds, or a certificate that expires soon. |
| 2 | Refused before any change: a preflight check, a cluster that cannot be reached or has no quorum, or a question not answered yes |
| 3 | Invalid config, invite or usage; nothing is written |

Results go to stdout, and all else to stderr.

## JSON

With `-o json`, stdout has one object, and later releases keep every key that this manual shows. A command that can change something
has `dryRun`, `steps` and `changed`. `steps` is the same in a dry run and a real run, and `changed` is whether there is one. A failure
prints `errors`, beside the report if there is one:

```json
{"errors": [{"id": "NoQuorum", "message": "the cluster has no quorum: ...", "fix": "bring members back; ..."}]}
```

Match on `id`, and not on the words; this page lists every id. `status` has `quorumKnown`, which is false
when it could not tell, and then lists no members.

## Rules

A refusal of a flag ends in its rule, such as `[V1]`. With these, etcd would exit or never become ready:

| Rule | Refused |
|---|---|
{fatal_rules}
With these etcd may start, and they are refused as a policy:

| Rule | Refused, and why |
|---|---|
{policy_rules}
## Preflight checks

`--ignore-preflight-errors=NAME,...` or `all` turns a check's failure into a warning. `all` does not cover these checks, which must
be named: {must_be_named}.

| Check | Fails if |
|---|---|
{checks}
## Guards

These protect the data, and cannot be ignored. Nor can DNS, DiscoverySRV and DiskWritable where the command cannot do without;
nor any check that `up` waits on, such as ClusterHealth, but for OldVolume.

| Guard | Refused |
|---|---|
{guards}
## Other errors

| Id | Meaning |
|---|---|
{errors}
## Errors that waiting can end

The cause of these errors can go away with no repair on this node. So `up` may try again until its timeout, and a timer's `apply`
waits for its next pass and reports no refusal:

{can_pass_by_waiting}.

## Warnings

These stop nothing.

| Warning | Meaning |
|---|---|
{warnings}
## Findings of doctor

[`doctor`](troubleshooting.md) reports the preflight checks, all that `status` finds, and these:

| Finding | When | A fault? |
|---|---|---|
{doctor}
## Hints of doctor

These leave its exit status at 0, and are `hints` in its JSON.

| Hint | When |
|---|---|
{hints})page";

}  // namespace etcdboot::cmd
