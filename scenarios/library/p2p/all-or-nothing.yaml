description: One unreachable peer means that none is added, and one busy peer that none is removed.
nodes: 3
traffic:
  - p2p:
      ranks: 0
      steps:
        # Adding twice is harmless, and leaves old endpoints in memory that the next call may reuse.
        - add_peers: [1, 0, 2]
        - add_peers: [1, 0, 2]
        - remove_peers: [1, 2]
        - add_peers: {peers: [1, 7, 2], expect: unreachable} # The job has no rank 7.
        - dump: {verbosity: 1, contains: ["process 1: removed", "process 2: removed"]}
        - add_peers: [1, 2]
        - receive: {from: 2, request: pending}
        - remove_peers: {peers: [1, 2], expect: busy}
        - dump: {verbosity: 1, contains: "process 1: closed"}
        - cancel: pending
        - wait: {request: pending, expect: cancelled}
        - remove_peers: [1, 2]
expect:
  counters:
    p2p.steps_passed: 12
  probes: [p2p.unreachable_peer, p2p.peer_busy]
