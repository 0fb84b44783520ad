description: With the default limit a channel outlasts 29 s of silence, resending ever more slowly.
nodes: 3
traffic:
  - qos: {from: 1, to: 2, window: 1, timeout: 20ms, count: 5}
faults:
  - drop: {from: n1, to: n2, when: {event: qos.deliver, where: {label: 1}}, for: 29s}
expect:
  finish_within: 31s
  counters: {qos.messages_delivered: 5, qos.resends: {min: 30, max: 45}}
