description: Messages on both sides of the eager limit arrive whole, and only the long ones need regions.
traffic:
  - fragment: {from: 0, to: 1, size: [0B, 1B, 12287B, 12288B, 12289B], count: 5, memory: user}
expect:
  counters:
    fragment.messages_delivered: 5
    fragment.bytes_delivered: 36865
    fragment.registrations: 2 # One at each end, for the last message.
