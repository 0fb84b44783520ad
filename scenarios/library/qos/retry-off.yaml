description: Without retry, neither a gap nor a timeout causes a resend; the channel fails.
nodes: 3
traffic:
  - qos: {from: 1, to: 2, window: 8, timeout: 300ms, retry: false, count: 8, outcome: gives_up}
faults:
  - inject: {message: qos.data, rank: 1, truncate: -1, skip: 2,
             when: {event: qos.open, where: {label: 1}}}
expect:
  counters: {qos.messages_delivered: 2, qos.sends_failed: 6, qos.resends: 0}
  probes: [qos.gap, qos.gave_up]
