description: Datagrams that are cut short, or carry another job's key, are dropped.
traffic:
  - qos: {from: 0, to: 1, window: 4, timeout: 100ms, size: 100B, count: 50}
faults:
  - inject: {message: qos.data, rank: 0, truncate: -1, count: 3, at: 0us}
  # Its payload is wrong too, and it comes in place of the real one.
  - inject: {message: qos.data, rank: 0, alter: [0, -1], skip: 20, at: 0us}
expect:
  counters: {qos.messages_delivered: 50}
  probes: {qos.malformed: 3, qos.wrong_key: 1}
