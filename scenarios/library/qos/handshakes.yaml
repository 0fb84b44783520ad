description: Both handshakes survive the loss of their answers, and an OPEN that comes too late.
nodes: 3
traffic:
  - qos: {name: first, from: 1, to: 2, timeout: 100ms, count: 3}
  # This keeps datagrams going to rank 2, which releases the late copy.
  - qos: {after: first, from: 1, to: 2, window: 2, timeout: 100ms, count: 40}
faults:
  - inject: {message: qos.reply, rank: 2, truncate: -1,
             when: {event: qos.deliver, where: {label: 1}}}
  - inject: {message: qos.closed, rank: 2, truncate: -1}
  # The copy carries the first message, which must not be delivered again.
  - inject: {message: qos.open, rank: 1, repeat: 1, repeat_after: 35,
             when: {event: qos.open, where: {label: 1}}}
expect:
  counters: {qos.messages_delivered: 43}
  probes: [qos.handshake_repeated, qos.open_repeated, qos.close_repeated, qos.open_after_close]
