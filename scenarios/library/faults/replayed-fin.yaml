description: A FIN and an ACK come again after their requests have been reused, and change nothing.
traffic:
  - fragment: {from: 0, to: 1, size: 64KiB, count: 6, window: 1}
faults:
  - inject: {message: fragment.fin, repeat: 1, repeat_after: 1}
  - inject: {message: fragment.ack, repeat: 1, repeat_after: 2}
expect:
  counters:
    fragment.messages_delivered: 6
  probes:
    fragment.stale_ack: 1
    fragment.stale_bytes: 1
