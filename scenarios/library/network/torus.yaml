description: In a 2 x 2 x 2 torus, neighbours are one link apart, and opposite corners three.
nodes: 8
network: {topology: torus, latency: 10us}
traffic:
  - fragment: {name: neighbours, pattern: ping-pong, from: 2, to: 3, count: 10}
  - fragment: {name: corners, pattern: ping-pong, from: 0, to: 7, count: 10}
expect:
  traffic:
    neighbours: {latency_p50: {min: 10us, max: 11us}}
    corners: {latency_p50: {min: 30us, max: 31us}}
