description: Two ranks ask each other for a connection at once, and end up with one.
nodes: 3
traffic:
  - fragment: {pattern: all-to-all, from: [1, 2], size: [100B, 20KiB], count: 4}
faults:
  # Longer than any run of stalls, so that the requests cross in every schedule.
  - delay: {traffic: datagrams, from: n1, to: n2, by: 500ms}
  - delay: {traffic: datagrams, from: n2, to: n1, by: 500ms}
expect:
  counters:
    fragment.messages_delivered: 8
    fragment.connections: 2
  probes: [fragment.simultaneous_open]
