description: An adapter fails for good; the job ends with an error instead of hanging.
traffic:
  - fragment: {from: 0, to: 1, count: 100, interval: 5us}
faults:
  - device_down: {node: n1, when: {event: fragment.match, nth: 10}}
expect:
  failure: exit
