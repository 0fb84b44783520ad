description: A pass-through channel ignores its window, and resends nothing that is lost.
nodes: 3
traffic:
  - qos: {from: 1, to: 2, policy: noop, window: 1, service_level: 5, size: 1KiB, count: 200}
faults:
  - drop: {from: n1, to: n2, probability: 25%, at: 0us}
expect:
  counters: {qos.messages_delivered: {min: 100, max: 190}, qos.resends: 0, qos.sends_failed: 0}
