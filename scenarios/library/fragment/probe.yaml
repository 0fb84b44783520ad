description: A probe tells the source, tag and length that the following receive finds.
nodes: 3
traffic:
  - fragment: {from: [1, 2], to: 0, size: 0B..30KiB, tag: [1, 2], count: 10, probe: look, any_source: true, any_tag: true}
  - fragment: {from: [1, 2], to: 0, size: 0B..30KiB, count: 10, probe: claim, any_source: true}
expect:
  counters:
    fragment.messages_delivered: 40
