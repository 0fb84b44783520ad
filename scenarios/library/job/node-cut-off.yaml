description: There are no heartbeats, but those who wait at a gate probe, and so find a lost node.
nodes: 3
runtime: {probe_after: 50ms, control_retries: 6}
traffic:
  - fragment: {from: 2, to: 2, start: 100ms}
faults:
  - link_down: {node: n2, at: 50ms}
expect:
  failure: {kind: crash, matches: node n2 is lost}
