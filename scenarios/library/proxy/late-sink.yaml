description: A sink that subscribes late, or is published late, starts at the current offset.
traffic:
  # The first write fills more than a window before there is any route.
  - proxy:
      from: 1
      stream: user
      size: 200KiB
      count: 2
      interval: 600ms
      sinks:
        - {at: launcher, subscribed: false, steps: [{at: 300ms, do: subscribe}]}
        - {at: 0, published: false, steps: [{at: 300ms, do: publish}]}
expect:
  counters: {proxy.bytes_delivered: 409600}
  probes: {iof.late_sink: 2}
