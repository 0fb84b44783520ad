description: After its last resend, a channel fails, and with it every send that it holds.
nodes: 3
traffic:
  - qos: {from: 1, to: 2, window: 4, timeout: 100ms, retry_limit: 2, count: 8, outcome: gives_up}
faults:
  # The first message travels with the OPEN. None of the others arrives.
  - drop: {from: n1, to: n2, when: {event: qos.deliver, where: {label: 1}}, for: 1s}
expect:
  counters:
    qos.messages_delivered: 1
    qos.sends_failed: 7
    qos.resends: 2
    qos.channels_failed: 1
