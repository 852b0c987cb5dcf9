// Of the tiling library there is only the part that describes the chip.
#pragma once

#include <tiling/platform/platform_ascendc.h>
