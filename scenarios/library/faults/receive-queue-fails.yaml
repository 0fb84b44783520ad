description: A shared receive queue fails, which breaks its connections; the control plane goes on.
traffic:
  - fragment: {from: 0, to: 1, count: 100, window: 1, mode: synchronous, may_fail: true}
faults:
  - async_event: {node: n1, event: srq_err, when: {event: fragment.match, nth: 10}}
expect:
  counters:
    faults.fired: 1
    fragment.messages_delivered: {min: 9, max: 11}
  probes:
    fragment.peer_failed: 2
