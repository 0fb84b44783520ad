description: Gaps and timeouts repair the loss of data and of acknowledgements.
traffic:
  - qos: {from: 0, to: 1, window: 8, timeout: 100us, size: 200B, count: 400}
faults:
  - drop: {traffic: datagrams, probability: 15%, at: 0us}
expect:
  counters: {qos.messages_delivered: 400, qos.resends: {min: 20}}
  probes: [qos.gap, qos.gap_filled, qos.gap_resend, qos.early_arrival, qos.window_full]
