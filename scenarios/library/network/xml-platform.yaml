description: A SimGrid XML file gives each path its own speed and delay.
nodes: 3
network: {platform: two-racks.xml}
traffic:
  - fragment: {name: ping, pattern: ping-pong, from: 0, to: 2, count: 10}
  - fragment: {name: within, after: ping, from: 0, to: 1, size: 4MiB}
  - fragment: {name: across, after: within, from: 0, to: 2, size: 4MiB}
expect:
  traffic:
    ping: {latency_p50: {min: 21us, max: 23us}}
    within: {throughput: {min: 85Gbps}}
    across: {throughput: {min: 0.95Gbps, max: 1Gbps}}
