description: Order survives loss while sequence numbers wrap around.
traffic:
  - qos: {from: 0, to: 1, window: 16, timeout: 100us, first_sequence: 4294967290, count: 60}
faults:
  # Segment 2^32 - 1 is lost, so those from 0 on arrive early.
  - inject: {message: qos.data, rank: 0, truncate: -1,
             when: {event: qos.segment, where: {sequence: 4294967294}}}
expect:
  counters: {qos.messages_delivered: 60, qos.resends: {min: 1}}
  probes: [qos.sequence_wrapped]
