/* The `device` and `runtime` keys. */
#ifndef WEFT_FORMAT_SETTINGS_H
#define WEFT_FORMAT_SETTINGS_H

#include "core/job/settings.h"
#include "scenarios/format/scenario.h"

struct weft_device_config;

const struct weft_settings *weft_scenario_settings(const struct weft_scenario *scenario);
const struct weft_device_config *weft_scenario_device(const struct weft_scenario *scenario);

#endif
