description: Closing reports busy while sends are outstanding, and harms none of them.
traffic:
  - qos: {from: 0, to: 1, window: 2, count: 20, close_while_busy: true}
expect:
  counters: {qos.messages_delivered: 20}
  probes: {qos.close_busy: 20}
