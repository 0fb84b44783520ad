description: Many channels with the widest window converge on one rank.
nodes: 4
ranks_per_node: 4
traffic:
  - qos: {from: all, to: 0, window: 100, timeout: 500us, size: 512B, count: 150}
expect:
  counters: {qos.messages_delivered: 2250}
