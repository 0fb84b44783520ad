description: A probe on an idle channel finds that the peer has died.
nodes: 3
traffic:
  - qos: {from: 1, to: 2, timeout: 50ms, retry_limit: 3, probe_after: 500ms, outcome: gives_up}
faults:
  - crash: {rank: 2, at: 300ms}
expect:
  counters: {qos.messages_delivered: 1, qos.channels_failed: 1}
  probes: [qos.probe, qos.peer_silent]
