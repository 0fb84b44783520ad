description: Communicators renumber ranks, never mix, and outlast their removal while a request needs them.
nodes: 3
traffic:
  - p2p:
      ranks: [0, 2]
      steps:
        - add_communicator: {communicator: 1, members: [2, 0]}
        - add_communicator: {communicator: 1, members: [0, 2], expect: duplicate}
        - receive: {rank: 0, communicator: 1, size: 64KiB, request: inner}
        - remove_communicator: {rank: 0, communicator: 1}
        - barrier: {}
        - send: {rank: 2, to: 0, tag: 5}
        - send: {rank: 2, communicator: 1, to: 1, tag: 6, size: 64KiB}
        - wait: {rank: 0, request: inner, got_from: 0, got_tag: 6}
        - receive: {rank: 0, got_from: 2, got_tag: 5}
expect:
  counters:
    p2p.messages_delivered: 2
  probes: [p2p.communicator_lingers]
