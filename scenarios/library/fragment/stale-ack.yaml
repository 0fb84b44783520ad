description: An ACK that is replayed after its request was reused moves nothing.
traffic:
  - fragment: {from: 0, to: 1, size: 20KiB, count: 6, window: 1, memory: user}
faults:
  - inject: {message: fragment.ack, count: 3, repeat: 1, repeat_after: 1}
  - inject: {message: fragment.fin, count: 3, repeat: 1, repeat_after: 1}
expect:
  counters:
    fragment.messages_delivered: 6
    fragment.stale: 6
