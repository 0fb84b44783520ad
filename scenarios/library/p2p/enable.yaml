description: While communication is off nothing starts, but what has started carries on.
traffic:
  - p2p:
      steps:
        - receive: {rank: 0, request: earlier}
        - disable: {rank: 0}
        - send: {rank: 0, to: 1, tag: 1, expect: disabled}
        - receive: {rank: 0, expect: disabled}
        - barrier: {}
        - send: {rank: 1, to: 0}
        - wait: {rank: 0, request: earlier}
        - enable: {rank: 0}
        - send: {rank: 0, to: 1, tag: 2}
        - receive: {rank: 1, got_tag: 2}
expect:
  counters:
    p2p.messages_delivered: 2
