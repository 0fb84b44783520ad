description: What nobody subscribes to is acknowledged and discarded, so the writer finishes.
traffic:
  - proxy: {from: 1, stream: [stdout, user], size: 512KiB, sinks: []}
expect:
  counters: {proxy.bytes_delivered: 0}
  probes: [iof.unrouted]
