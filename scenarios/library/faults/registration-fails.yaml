description: A receiver cannot register its buffer, so the rest of the message comes as copies.
traffic:
  - fragment: {from: 0, to: 1, size: 256KiB, memory: user}
faults:
  - fail_call: {call: ibv_reg_mr, rank: 1, when: {event: fragment.match, rank: 1}}
expect:
  counters:
    fragment.bytes_delivered: 262144
  probes:
    fragment.registration_refused: 1
