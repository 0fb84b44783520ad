description: Senders outlast a receiver whose shared queue has run dry, and the queue then grows.
nodes: 5
traffic:
  - fragment: {pattern: incast, to: 0, size: 1KiB, count: 200, interval: 500us}
faults:
  - pause: {rank: 0, at: 50ms, for: 20ms}
expect:
  counters:
    fragment.messages_delivered: 800
  probes: [verbs.receive_queue_grows]
