description: A receiver dies in the middle of a rendezvous; its sender is told, and the others finish.
nodes: 4
traffic:
  - fragment: {from: 0, to: 1, size: 1MiB, count: 4, may_fail: true}
  - fragment: {from: 2, to: 3, count: 100}
faults:
  - crash: {when: {event: fragment.accept, rank: 1}}
expect:
  counters:
    faults.fired: 1
    fragment.messages_delivered: 100
  probes:
    fragment.peer_failed: {min: 1}
