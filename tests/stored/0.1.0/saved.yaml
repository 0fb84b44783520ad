# The faults at the end pin a schedule that showed this bug:
# deadlock at 100.450 us of simulated time
name: echo
nodes: 1
programs:
- ranks: 1
  run:
  - ./echo
faults:
- stall:
    who: echo
    after: ibv_poll_cq
    before: ibv_req_notify_cq
    in: await_message < main
    nth: 1
    by: 200ns
    optional: true
