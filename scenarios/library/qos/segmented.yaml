description: Messages longer than the MTU, and than the window, are reassembled despite loss.
device: {mtu: 256B}
traffic:
  # A segment holds 224 bytes at this MTU.
  - qos: {from: 0, to: 1, window: 4, timeout: 100us, count: 12,
          size: [223B, 224B, 225B, 448B, 0B, 20KiB]}
faults:
  - drop: {traffic: datagrams, probability: 5%, at: 0us}
expect:
  counters: {qos.messages_delivered: 12, qos.bytes_delivered: 43200}
  probes: [qos.segmented]
