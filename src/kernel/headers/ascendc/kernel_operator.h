// Ascend C's vector programming model, for `accelscope cc`.
#pragma once

#include <accelscope/buffers.h>
#include <accelscope/copies.h>
#include <accelscope/debugging.h>
#include <accelscope/elementwise.h>
#include <accelscope/gathers.h>
#include <accelscope/reductions.h>
#include <accelscope/scalars.h>
#include <accelscope/selection.h>
#include <accelscope/tiling.h>
#include <accelscope/unsupported.h>
#include <acl/acl.h>
