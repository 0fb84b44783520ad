description: A receiver stops at its fifth match, so its sender runs out of credits and waits.
traffic:
  - fragment: {from: 0, to: 1, count: 400, window: 400}
faults:
  - pause: {when: {event: fragment.match, rank: 1, nth: 5}, for: 20ms}
expect:
  counters:
    faults.fired: 1
    fragment.messages_delivered: 400
  probes:
    fragment.credits_exhausted: {min: 1}
