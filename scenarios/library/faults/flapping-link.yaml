description: A link goes down three times while messages flow.
traffic:
  - fragment: {from: 0, to: 1, size: 256KiB, count: 40}
faults:
  - link_down: {node: n1, when: {event: fragment.finish, nth: 2}, for: 50us, every: 200us, times: 3}
expect:
  counters:
    fragment.messages_delivered: 40
