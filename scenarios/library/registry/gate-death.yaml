description: A participant dies before it arrives, which fails the gate for those who wait there.
nodes: 3
traffic:
  - registry:
      steps:
        - sleep: {only: 2, for: 1s}
        - gate: {status: peer_died}
faults:
  - crash: {rank: 2, when: {event: registry.execute, where: {command: arrive}, nth: 2}}
expect:
  counters:
    registry.commands: 2
  probes:
    registry.gate_failed: 1
