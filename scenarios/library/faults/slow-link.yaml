description: A link left with a tenth of its bandwidth carries about 10 Gbps.
traffic:
  - fragment: {name: bulk, from: 0, to: 1, size: 1MiB, count: 8}
faults:
  - degrade: {node: n1, fraction: 10%, latency: 1us}
expect:
  counters:
    faults.fired: 1
  traffic:
    bulk: {throughput: {min: 9Gbps, max: 10Gbps}}
