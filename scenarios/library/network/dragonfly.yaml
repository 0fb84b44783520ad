description: In a dragonfly, hosts on one router are two links apart, and other groups further.
nodes: 8
network: {topology: dragonfly, latency: 10us}
traffic:
  - fragment: {name: local, pattern: ping-pong, from: 0, to: 1, count: 10}
  - fragment: {name: global, pattern: ping-pong, from: 2, to: 7, count: 10}
expect:
  traffic:
    local: {latency_p50: {min: 20us, max: 21us}}
    global: {latency_p50: {min: 30us, max: 51us}}
