description: Messages keep their order whatever their modes, and full attached space only delays a sender.
traffic:
  - fragment:
      from: 0
      to: 1
      size: [8B, 20KiB, 3KiB]
      mode: [standard, synchronous, buffered, complete]
      count: 24
      any_tag: true
  - fragment: {from: 1, to: 0, size: 20KiB, mode: buffered, attach: 50KiB, count: 6, receive_after: 30ms}
expect:
  counters:
    fragment.messages_delivered: 30
  probes: [p2p.attached_space_full]
