description: Order survives the wrap of the sequence numbers.
runtime: {first_sequence: 4294967290}
traffic:
  - fragment: {from: 0, to: 1, size: [8B, 16KiB], count: 20, any_tag: true}
faults:
  # A repeat from before the wrap must still be known for one after it.
  - inject: {message: fragment.match, count: 1, repeat: 1, repeat_after: 10}
expect:
  counters:
    fragment.messages_delivered: 20
    fragment.stale: 1
