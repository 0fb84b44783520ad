description: Packets that are cut short or of no known kind are counted and dropped.
runtime: {copy_only: true}
traffic:
  - fragment: {from: 0, to: 1, size: [100B, 30KiB], count: 4, window: 1}
faults:
  - inject: {message: fragment.match, count: 1, repeat: 1, truncate: -1}
  - inject: {message: fragment.rndv, count: 1, repeat: 1, truncate: 20}
  - inject: {message: fragment.ack, count: 1, repeat: 1, alter: 0}
  - inject: {message: fragment.frag, count: 1, repeat: 1, truncate: -100}
expect:
  counters:
    fragment.messages_delivered: 4
    fragment.malformed: 4
