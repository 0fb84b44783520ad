description: A communicator that cannot be allocated is refused cleanly, and can be added afterwards.
nodes: 1
traffic:
  - p2p:
      steps:
        - sleep: 100ms
        - add_communicator: {communicator: 1, members: [0], expect: memory}
        - add_communicator: {communicator: 1, members: [0]}
        - dump: {communicator: 1, contains: "1 peers"}
faults:
  - fail_call: {call: alloc, rank: 0, at: 90ms, count: 1}
expect:
  counters:
    p2p.steps_passed: 4
