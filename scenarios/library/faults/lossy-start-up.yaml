description: Datagrams are lost, repeated and delayed from the first moment, so start-up meets them too.
nodes: 4
traffic:
  - fragment: {pattern: ring, count: 10}
faults:
  - drop: {traffic: datagrams, probability: 20%}
  - duplicate: {traffic: datagrams, probability: 20%}
  - delay: {traffic: datagrams, probability: 20%, by: 30us}
expect:
  counters:
    faults.fired: {min: 1}
    fragment.messages_delivered: 40
