description: Items that wait for each other do not share the link into rank 2.
nodes: 3
network: {bandwidth: 10Gbps}
traffic:
  - fragment: {name: first, start: 1ms, from: 0, to: 2, size: 1MiB}
  - fragment: {name: second, after: first, from: 1, to: 2, size: 1MiB}
expect:
  traffic:
    first: &whole {throughput: {min: 9Gbps}}
    second: *whole
