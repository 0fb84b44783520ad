description: Ranks that all send to each other end up with one connection for each pair.
nodes: 4
ranks_per_node: 2
traffic:
  - fragment: {pattern: all-to-all, size: [100B, 20KiB], count: 4}
expect:
  counters:
    fragment.messages_delivered: 224
    fragment.connections: 56
