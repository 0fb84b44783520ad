description: A dump shows the peers, the pending requests and the unexpected messages.
traffic:
  - p2p:
      steps:
        - send: {rank: 1, to: 0, tag: 7, size: 3B}
        - probe: {rank: 0, tag: 7}
        - receive: {rank: 0, from: 1, tag: 8, request: pending}
        - dump:
            rank: 0
            contains:
              - 0 sends, 1 receives, 1 unexpected
              - "rank 1 is process 1: connected"
              - receive from rank 1, tag 8
              - unexpected from rank 1, tag 7, 3 bytes
        - cancel: {rank: 0, request: pending}
        - receive: {rank: 0, got_size: 3B}
expect:
  counters:
    p2p.steps_passed: 6
