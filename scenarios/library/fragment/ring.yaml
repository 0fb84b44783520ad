description: Each rank sends messages of random sizes to the next, and connects to its neighbours only.
nodes: 6
traffic:
  - fragment: {pattern: ring, size: 1B..40KiB, count: 20, tag: [1, 2, 3]}
expect:
  counters:
    fragment.messages_delivered: 120
    fragment.connections: 12
