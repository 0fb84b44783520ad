description: Repeated and overtaken datagrams are delivered once, in order.
traffic:
  - qos: {from: 0, to: 1, window: 32, timeout: 1ms, size: [8B, 6KiB], count: 200}
faults:
  - duplicate: {traffic: datagrams, probability: 20%, at: 0us}
  - inject: {message: qos.data, rank: 0, repeat: 1, repeat_after: 5, probability: 20%, at: 0us}
  - delay: {traffic: datagrams, by: 30us, probability: 10%, at: 0us}
expect:
  counters: {qos.messages_delivered: 200}
  probes: [qos.duplicate]
