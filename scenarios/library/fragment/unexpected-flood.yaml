description: A flood that nobody receives yet does not block the message behind it, even with tiny pools.
runtime: {receive_buffers: 2, receive_descriptors: 1, send_descriptors: 1, credits: 2}
traffic:
  - fragment: {from: 0, to: 1, size: [1KiB, 2KiB, 13KiB], count: 100, window: 100, receive_after: 200ms}
  - fragment: {from: 0, to: 1, size: 20KiB, start: 1ms}
expect:
  counters:
    fragment.messages_delivered: 101
  probes: [fragment.unexpected, fragment.receive_descriptors_exhausted, fragment.transport_full]
