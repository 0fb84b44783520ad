description: A receive may pick a later message by its tag, but any-tag takes the oldest and no internal one.
traffic:
  - p2p:
      steps:
        - send: {rank: 0, to: 1, tag: -5}
        - send: {rank: 0, to: 1, tag: 1, size: 50KiB, request: long}
        - send: {rank: 0, to: 1, tag: 2}
        - send: {rank: 0, to: 1, tag: 3}
        - receive: {rank: 1, tag: 3}
        - receive: {rank: 1, size: 50KiB, got_tag: 1}
        - receive: {rank: 1, size: 4B, got_tag: 2, got_size: 4B, expect: truncated}
        - probe: {rank: 1, wait: false, expect: again}
        - receive: {rank: 1, tag: -5}
        - wait: {rank: 0, request: long}
expect:
  counters:
    p2p.messages_delivered: 4
