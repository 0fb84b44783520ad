description: A lossless channel delivers in order, and resends nothing.
# The timeout outlasts any stall, so this holds at every seed. 105 messages leave a last window
# that only the receiver's timer acknowledges.
traffic:
  - qos: {from: 0, to: 1, window: 10, timeout: 400ms, size: 0B..1KiB, count: 105}
expect:
  counters: {qos.messages_delivered: 105, qos.resends: 0}
