description: A synchronous send stays pending until its receive is posted, and can be cancelled until then.
traffic:
  - p2p:
      steps:
        - send: {rank: 0, to: 1, tag: 1, mode: synchronous, request: first}
        - send: {rank: 0, to: 1, tag: 2, mode: synchronous, request: second}
        - probe: {rank: 1, tag: 2}
        - barrier: {}
        - dump: {rank: 0, contains: 2 sends}
        - cancel: {rank: 0, request: first}
        - wait: {rank: 0, request: first, expect: cancelled}
        - barrier: {}
        - receive: {rank: 1, got_tag: 2}
        - wait: {rank: 0, request: second}
expect:
  counters:
    p2p.messages_delivered: 1
  probes: [fragment.send_recalled]
