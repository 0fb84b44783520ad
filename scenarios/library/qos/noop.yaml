description: A pass-through channel ignores its window, and resends nothing that is lost.
nodes: 3
traffic:
  # Few enough to fit in the queue of a stalled receiver, beside repeated control messages.
  - qos: {from: 1, to: 2, policy: noop, window: 1, service_level: 5, size: 1KiB, count: 4}
faults:
  - inject: {message: qos.data, rank: 1, truncate: -1, count: 1,
             when: {event: qos.send, where: {label: 1}}}
expect:
  counters: {qos.messages_delivered: 3, qos.resends: 0, qos.sends_failed: 0}
