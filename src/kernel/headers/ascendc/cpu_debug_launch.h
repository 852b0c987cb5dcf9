// In the CPU mode too, `<<<...>>>` needs nothing more here.
#pragma once

#include <tikicpulib.h>
