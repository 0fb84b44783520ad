description: One payload byte of an eager message is inverted, and the receiver notices.
traffic:
  - fragment: {from: 0, to: 1, size: 200B, count: 10}
faults:
  - inject: {message: fragment.match, skip: 4, alter: -1}
expect:
  failure: corruption
