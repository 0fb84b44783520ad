description: A peer's death ends the transfers with it, releases their regions, and spares the others.
nodes: 3
traffic:
  # Rank 1 is too slow to finish before it is killed.
  - fragment: {from: 0, to: [1, 2], size: 32KiB, count: 4, receive_interval: 100ms, may_fail: true}
faults:
  - crash: {rank: 1, at: 150ms}
expect:
  counters:
    fragment.failed: 1
  probes: [fragment.peer_failed]
