description: Two ranks that each receive first are deadlocked, and the report says on what.
traffic:
  - p2p:
      steps:
        - receive: {rank: 0, from: 1, tag: 7}
        - receive: {rank: 1, from: 0, tag: 7}
        - send: {rank: 0, to: 1, tag: 7}
        - send: {rank: 1, to: 0, tag: 7}
expect:
  failure: {kind: deadlock, matches: 'rank 1 waits to receive from rank 0, tag 7'}
