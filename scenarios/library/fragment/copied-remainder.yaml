description: When the receiver grants no region, long messages move as FRAGs, which bypass matching.
runtime: {copy_only: true, eager_limit: 1KiB}
traffic:
  # A FRAG that entered matching would be caught by one of these wildcards.
  - fragment: {from: 0, to: 1, size: [10KiB, 8B, 1025B], count: 12, any_source: true, any_tag: true}
expect:
  counters:
    fragment.messages_delivered: 12
    fragment.registrations: 0
  probes: [fragment.remainder_copied]
