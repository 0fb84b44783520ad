description: Overlapping and repeated subscriptions give a sink each byte once.
nodes: 3
traffic:
  - proxy:
      size: 100KiB
      sinks: [{at: launcher, origin: [job, each, any], steps: [publish, subscribe]}]
expect:
  counters: {proxy.bytes_delivered: 307200}
  probes: [iof.repeated_publish, iof.repeated_subscribe]
