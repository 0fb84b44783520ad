description: A wildcard receiver gets each sender's messages in order, whoever it takes first.
nodes: 8
traffic:
  - fragment:
      pattern: incast
      to: 0
      size: [16B, 30KiB, 1KiB]
      tag: [4, 9]
      count: 12
      any_source: true
      any_tag: true
      receive_after: 20ms # Long enough for messages from several senders to be waiting.
expect:
  counters:
    fragment.messages_delivered: 84
  probes: [fragment.unexpected]
