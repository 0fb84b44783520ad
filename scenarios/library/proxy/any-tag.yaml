description: A subscription that names no tag and no process gets every stream.
traffic:
  - proxy:
      stream: [stdout, stderr, 7]
      size: 10KiB
      sinks: [{at: launcher, origin: any, any_tag: true}]
expect:
  counters: {proxy.bytes_delivered: 61440}
