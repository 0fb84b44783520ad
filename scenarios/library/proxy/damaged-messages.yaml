description: Copies of messages that are cut short, overstate their length or repeat are dropped.
traffic:
  - proxy: {from: 1, stream: user, to: 0, size: 1000B, count: 8, flush: true}
faults:
  - inject: {message: iof.data, rank: 1, truncate: -10, repeat: 1}
  - inject: {message: iof.data, rank: 1, truncate: 12, repeat: 1, skip: 1}
  # Bytes 41 to 44 are the length.
  - inject: {message: iof.data, rank: 1, alter: 42, repeat: 1, skip: 2}
  - inject: {message: iof.data, rank: 1, repeat: 1, skip: 3}
  - inject: {message: iof.data, process: launcher, repeat: 1, skip: 4}
  # Byte 39 is in the serial number, so this copy would pass for new.
  - inject: {message: iof.data, process: launcher, alter: [39, 42], repeat: 1, skip: 5}
  - inject: {message: iof.ack, process: launcher, repeat: 1, repeat_after: 2}
expect:
  counters: {proxy.bytes_delivered: 8000}
  probes: {iof.malformed: 4, iof.stale: {min: 3}}
