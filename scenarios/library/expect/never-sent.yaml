description: Two ranks that each receive first are deadlocked, and the report says on what.
traffic:
  - p2p: {}
expect:
  failure: {kind: deadlock, matches: rank 1 waits to receive from rank 0}
