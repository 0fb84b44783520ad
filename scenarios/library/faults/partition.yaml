description: Two halves of a job cannot reach each other for a millisecond, and then catch up.
nodes: 4
traffic:
  - fragment: {pattern: all-to-all, count: 20, interval: 20us}
faults:
  - partition: {between: [n0, n1], for: 1ms, when: {event: fragment.match, nth: 50}}
expect:
  counters:
    fragment.messages_delivered: 240
    device.retransmits: {min: 1}
