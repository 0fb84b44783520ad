#include "core/job/events.h"

const char *const weft_job_gate_names[] = {"start-up", "shutdown", NULL};

WEFT_EVENT_TYPE(weft_job_launched, "job.launch", {"ranks"}, {"ranks_per_node"});
WEFT_EVENT_TYPE(weft_job_arrived, "job.arrive", {"gate", weft_job_gate_names}, {"rank"});
WEFT_EVENT_TYPE(weft_job_opened, "job.open", {"gate", weft_job_gate_names}, {"status"});
WEFT_EVENT_TYPE(weft_job_relayed, "job.relay", {"gate", weft_job_gate_names});
WEFT_EVENT_TYPE(weft_job_passed, "job.pass", {"gate", weft_job_gate_names}, {"rank"}, {"status"});
WEFT_EVENT_TYPE(weft_job_rank_ended, "job.rank_end", {"rank"}, {"code"}, {"signal"});
WEFT_EVENT_TYPE(weft_job_proxy_ended, "job.proxy_end", {"node"}, {"code"}, {"signal"});
