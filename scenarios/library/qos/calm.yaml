description: A lossless channel delivers in order, and resends nothing.
# The timeout outlasts all stalls, and a stalled receiver's queue holds this window, so nothing is
# lost at any seed. The last two messages are acknowledged only by the receiver's timer.
traffic:
  - qos: {from: 0, to: 1, window: 4, timeout: 2s, size: 0B..1KiB, count: 103}
expect:
  counters: {qos.messages_delivered: 103, qos.resends: 0}
