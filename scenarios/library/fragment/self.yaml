description: A rank's messages to itself go through a connection like any other.
nodes: 1
traffic:
  - fragment: {from: 0, to: 0, size: [8B, 100KiB], mode: [standard, standard, synchronous], count: 12}
expect:
  counters:
    fragment.messages_delivered: 12
    fragment.connections: 1
