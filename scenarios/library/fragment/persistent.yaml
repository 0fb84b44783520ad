description: Persistent requests send what their buffers hold at each start.
traffic:
  - fragment: {from: 0, to: 1, size: 100B, count: 40, window: 4, persistent: true, interval: 5us}
  - fragment: {from: 1, to: 0, size: 20KiB, count: 10, window: 2, persistent: true, mode: buffered}
expect:
  counters:
    fragment.messages_delivered: 50
