description: Channel packets that lose their ends are dropped as malformed, and resent.
traffic:
  - registry: {from: 1, count: 10, steps: [get: s]}
faults:
  - inject: {message: qos.data, rank: 1, at: 0us, truncate: 20, count: 3}
expect:
  counters:
    registry.commands: 10
  probes:
    qos.malformed: 3
