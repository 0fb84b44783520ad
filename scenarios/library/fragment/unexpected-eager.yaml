description: Eager messages of every length that arrive before their receives are kept whole.
traffic:
  - fragment: {name: early, from: 0, to: 1, size: [1B, 4097B, 8KiB, 12KiB], count: 40, receive_after: 50ms}
expect:
  counters:
    fragment.bytes_delivered: 245780
  traffic:
    early: {latency_min: {min: 49ms}} # Latency runs until the receiver has the message.
  probes: [fragment.unexpected]
