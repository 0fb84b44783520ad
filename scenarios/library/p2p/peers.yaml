description: A removed peer is unreachable until it is added again, and removing it twice is harmless.
nodes: 3
traffic:
  - p2p:
      steps:
        - add_peers: {rank: 0, peers: [1, 2]}
        - send: {rank: 0, to: 1}
        - remove_peers: {rank: 0, peers: [1, 2]}
        - remove_peers: {rank: 0, peers: [1, 2]}
        - send: {rank: 0, to: 1, expect: unreachable}
        - send: {rank: 0, to: 2, expect: unreachable}
        - add_peers: {rank: 0, peers: 1}
        - send: {rank: 0, to: 1, tag: 1}
        - receive: {rank: 1, got_tag: 0}
        - receive: {rank: 1, got_tag: 1}
expect:
  counters:
    p2p.messages_delivered: 2
