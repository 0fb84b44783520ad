description: A short buffer is filled and no more, and only what fits counts as delivered.
traffic:
  - fragment: {from: 0, to: 1, size: [50B, 1KiB, 100KiB], count: 3, receive_size: 100B}
  - fragment: {from: 1, to: 0, size: [1B, 100KiB], count: 2, receive_size: 0B, receive_after: 1ms}
expect:
  counters:
    fragment.bytes_delivered: 250
    fragment.truncated: 4
