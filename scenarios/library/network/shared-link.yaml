description: Two transfers into one host each get half of its link.
nodes: 3
network: {bandwidth: 10Gbps}
traffic:
  - fragment: {name: first, from: 0, to: 2, size: 4MiB}
  - fragment: {name: second, from: 1, to: 2, size: 4MiB}
expect:
  traffic:
    first: &half {throughput: {min: 4.75Gbps, max: 5Gbps}}
    second: *half
