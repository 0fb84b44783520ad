description: In a fat tree, hosts under one leaf are two links apart, and others four.
nodes: 16
network: {topology: fat-tree, latency: 10us}
traffic:
  - fragment: {name: near, pattern: ping-pong, from: 0, to: 1, count: 10}
  - fragment: {name: far, pattern: ping-pong, from: 2, to: 15, count: 10}
expect:
  traffic:
    near: {latency_p50: {min: 20us, max: 21us}}
    far: {latency_p50: {min: 40us, max: 41us}}
