description: A port is down for less time than its connections keep trying.
traffic:
  - fragment: {from: 0, to: 1, size: 1KiB, count: 100, interval: 5us}
faults:
  - port_down: {node: n1, when: {event: fragment.match, nth: 10}, for: 200us}
expect:
  counters:
    faults.fired: 1
    fragment.messages_delivered: 100
