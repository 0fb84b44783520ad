description: Every packet of a connection arrives twice, and every message once.
traffic:
  - fragment: {from: 0, to: 1, size: [100B, 20KiB], count: 10}
faults:
  - duplicate: {traffic: connections}
expect:
  counters:
    fragment.messages_delivered: 10
  probes:
    device.duplicate_request: {min: 10}
