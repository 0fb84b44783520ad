description: What a rank wrote before it died still arrives.
traffic:
  - proxy: {from: 1, stream: [stdout, user], size: 1000B, count: 2, interval: 1s}
faults:
  - crash: {rank: 1, at: 500ms}
expect:
  counters: {proxy.bytes_delivered: 2000}
  probes: [iof.source_died]
