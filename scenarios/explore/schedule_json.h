/* Schedules as replay files hold them, and as they pass between processes. */
#ifndef WEFT_SCHEDULE_JSON_H
#define WEFT_SCHEDULE_JSON_H

#include <jansson.h>

#include "sim/explore/schedule.h"

json_t *weft_schedule_to_json(const struct weft_schedule *schedule);

/* `schedule` is empty, and needs releasing even after a failure. */
WEFT_MUST_CHECK bool weft_schedule_from_json(struct weft_schedule *schedule, json_t *json);

#endif
